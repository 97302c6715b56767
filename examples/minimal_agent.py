"""A complete ReAct agent on the built-in model: python examples/minimal_agent.py "QUESTION"."""

import re
import sys
from collections.abc import Callable

from agent.backends.arithmetic.parser import evaluate_expression
from agent.errors import ToolError
from agent.events import Delta
from agent.models import connect
from agent.models.base import Message, Request
from agent.settings import load_settings

TOOLS: dict[str, Callable[[str], object]] = {
    "Calculate": evaluate_expression,
    "Reverse": lambda text: text[::-1],
}
SYSTEM_PROMPT = "Reply with a Thought and one Action: Calculate[expression], Reverse[text] or Finish[answer]."
EXAMPLES = [
    ("Question: A crate holds 36 jars. How many are in 85 crates?", "I multiply.", "Calculate[36 * 85]"),
    ("Observation: 3060", "That is the total.", "Finish[3060 jars]"),
    ("Question: How is planet spelled backwards?", "I reverse the word.", "Reverse[planet]"),
    ("Observation: tenalp", "That is the spelling.", "Finish[tenalp]"),
]
# Constrained decoding: the model can only write a reply of this form.
GRAMMAR = r'root ::= "Thought: " [^\n]+ "\nAction: " ("Calculate" | "Reverse" | "Finish") "[" [^\]\n]+ "]"'


def answer_question(question: str, max_steps: int = 6) -> str:
    """Alternate between the model and the tools until the model finishes or `max_steps` is reached."""
    settings = load_settings()
    model = connect(settings.resolve_model("builtin"), "", settings)
    messages = []
    for prompt, thought, action in EXAMPLES:
        messages += [Message("user", prompt), Message("assistant", f"Thought: {thought}\nAction: {action}")]
    messages.append(Message("user", f"Question: {question}"))
    for _ in range(max_steps):
        events = model.stream(Request(SYSTEM_PROMPT, messages, grammar=GRAMMAR))  # Think.
        reply = "".join(event.text for event in events if isinstance(event, Delta))
        print(reply)
        if not (match := re.search(r"Action: (\w+)\[(.*)\]", reply)):
            break
        if match[1] == "Finish":
            return match[2]
        try:
            observation = TOOLS[match[1]](match[2])  # Act.
        except ToolError as error:
            observation = str(error)
        print(f"Observation: {observation}")
        messages += [Message("assistant", reply), Message("user", f"Observation: {observation}")]  # Observe.
    return "The model gave no answer."


if __name__ == "__main__":
    print("Loading the built-in model. The first run downloads it (3.4 GB).", file=sys.stderr)
    print("Answer:", answer_question(" ".join(sys.argv[1:]) or "What is 1337 multiplied by 42?"))
