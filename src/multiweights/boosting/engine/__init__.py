"""The compiled part of boosting: bins, trees and the rounds that grow them."""
