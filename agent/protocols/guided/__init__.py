"""The text protocol as the small built-in model gets it: taught by example, held by a grammar."""

from agent.protocols.guided.plain import GuidedPlain
from agent.protocols.guided.steps import GuidedProtocol

__all__ = ["GuidedPlain", "GuidedProtocol"]
