from .api import solve_game as solve_game
from .files import read_game as read_game
from .oracle import OracleSolution as OracleSolution
from .oracle import solve_oracle_game as solve_oracle_game
from .result import GameSolution as GameSolution
from .stack import GameSolutions as GameSolutions
from .stack import solve_games as solve_games
