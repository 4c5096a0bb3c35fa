"""The parts of a recipe. Each has its own keys, and plans its own steps with their costs."""
