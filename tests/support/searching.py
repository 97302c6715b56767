"""Call the Wikipedia tools as a run does, recording each call in a trace."""

from agent.events import Observation, Started, Thought
from agent.settings import load_settings
from agent.toolbox.builtin.wikipedia import wikipedia_lookup, wikipedia_search
from agent.toolbox.tool import ToolContext
from agent.trace import Trace
from agent.values import Call, ModelChoice
from agent.workspace import Workspace


class WikipediaSession:
    def __init__(self, source, question="", character_budget=900, events=None):
        started = Started(question=question, strategy="act", model=ModelChoice("builtin", ""), max_steps=9)
        self.trace = Trace(events or [started])
        self.context = ToolContext(
            Workspace(load_settings(wikipedia=str(source))), self.trace, character_budget
        )

    def search_pages(self, query):
        return self.call_tool(wikipedia_search, query=query)

    def lookup_keyword(self, keyword, **arguments):
        return self.call_tool(wikipedia_lookup, keyword=keyword, **arguments)

    def call_tool(self, tool, **arguments):
        call = Call(str(len(self.trace.all_steps)), tool.spec.name, arguments)
        self.trace.add_event(Thought(text="", calls=(call,)))
        result = tool.call(arguments, self.context)
        self.trace.add_event(Observation(call_id=call.id, content=result.text, sources=result.sources))
        return result
