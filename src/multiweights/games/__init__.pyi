from .api import GameSolution as GameSolution
from .api import solve_game as solve_game
