"""The ReAct loop and the strategies. Read loop.py first."""
