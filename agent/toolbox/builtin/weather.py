"""The weather tool."""

from typing import Annotated, Literal

from pydantic import Field

from agent.toolbox.privacy import check_outbound_query
from agent.toolbox.tool import ToolContext, ToolResult, tool
from agent.values import Source


@tool()
def weather(
    place: str,
    context: ToolContext,
    days: Annotated[int, Field(ge=1, le=16)] = 2,
    units: Literal["celsius", "fahrenheit"] = "celsius",
) -> ToolResult:
    """Get the current weather and the forecast for one town or city.

    Args:
        place: Its name, with the country or state if that helps, such as Lyon, France.
        days: Days of forecast, counting today.
    """
    from agent.backends.weather.forecast import describe_weather
    from agent.backends.weather.geocoding import find_location

    check_outbound_query(context, "the weather service", place)
    settings = context.workspace.settings
    location = find_location(place, settings.geocoding_url)
    report = describe_weather(location, days, units == "fahrenheit", settings.forecast_url)
    return ToolResult(report, sources=(Source(f"Open-Meteo: {location}", "https://open-meteo.com/"),))
