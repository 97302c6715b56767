"""Fetch a location's current weather and forecast, and format them as short text."""

from datetime import date

from pydantic import BaseModel

from agent.backends.weather.client import fetch_json
from agent.backends.weather.geocoding import Location
from agent.errors import ToolError

# WMO weather codes, as Open-Meteo uses them.
WEATHER_DESCRIPTIONS: dict[int | None, str] = {
    0: "clear sky",
    1: "mainly clear",
    2: "partly cloudy",
    3: "overcast",
    45: "fog",
    48: "freezing fog",
    51: "light drizzle",
    53: "drizzle",
    55: "dense drizzle",
    56: "light freezing drizzle",
    57: "freezing drizzle",
    61: "light rain",
    63: "rain",
    65: "heavy rain",
    66: "light freezing rain",
    67: "heavy freezing rain",
    71: "light snow",
    73: "snow",
    75: "heavy snow",
    77: "snow grains",
    80: "light showers",
    81: "showers",
    82: "violent showers",
    85: "light snow showers",
    86: "heavy snow showers",
    95: "thunderstorm",
    96: "thunderstorm with hail",
    99: "thunderstorm with heavy hail",
}


class _CurrentWeather(BaseModel):
    temperature_2m: float | None = None
    relative_humidity_2m: float | None = None
    weather_code: int | None = None
    wind_speed_10m: float | None = None


class _DailyForecast(BaseModel):
    time: list[date] = []
    temperature_2m_min: list[float | None] = []
    temperature_2m_max: list[float | None] = []
    weather_code: list[int | None] = []


class _ForecastResponse(BaseModel):
    current: _CurrentWeather = _CurrentWeather()
    daily: _DailyForecast = _DailyForecast()


def describe_weather(location: Location, day_count: int, use_fahrenheit: bool, url: str) -> str:
    """Return one line for the current weather, and one for each day of the forecast.

    Args:
        location: A result of `find_location`.
        day_count: The number of forecast days, including today.
        use_fahrenheit: Whether to use °F and mph instead of °C and km/h.
        url: The forecast endpoint.

    Raises:
        ToolError: The request failed, or the response has no measurements.
    """
    parameters: dict[str, str | float] = {
        "latitude": location.latitude,
        "longitude": location.longitude,
        "timezone": "auto",
        "forecast_days": day_count,
        "current": ",".join(_CurrentWeather.model_fields),
        "daily": ",".join(name for name in _DailyForecast.model_fields if name != "time"),
    }
    if use_fahrenheit:
        parameters |= {"temperature_unit": "fahrenheit", "wind_speed_unit": "mph"}
    forecast = fetch_json(url, parameters, _ForecastResponse)
    temperature_unit, speed_unit = ("°F", "mph") if use_fahrenheit else ("°C", "km/h")
    current_summary = _join_nonempty_parts(
        _format_measurement("", forecast.current.temperature_2m, temperature_unit),
        WEATHER_DESCRIPTIONS.get(forecast.current.weather_code, ""),
        _format_measurement("humidity ", forecast.current.relative_humidity_2m, "%"),
        _format_measurement("wind ", forecast.current.wind_speed_10m, f" {speed_unit}"),
    )
    daily_lines = [
        line
        for day_index in range(day_count)
        if (line := _format_daily_forecast(forecast.daily, day_index, temperature_unit))
    ]
    if not current_summary and not daily_lines:
        raise ToolError(f"Open-Meteo has no readings for {location}. Try a town nearby.")
    return "\n".join([f"{location} now: {current_summary or 'no readings'}.", *daily_lines])


def _format_daily_forecast(daily: _DailyForecast, day_index: int, temperature_unit: str) -> str:
    day, min_temperature, max_temperature, weather_code = (
        values[day_index] if day_index < len(values) else None for _, values in daily
    )
    summary = _join_nonempty_parts(
        _format_measurement("low ", min_temperature, temperature_unit),
        _format_measurement("high ", max_temperature, temperature_unit),
        WEATHER_DESCRIPTIONS.get(weather_code, ""),
    )
    if not day or not summary:
        return ""
    return f"{('Today', 'Tomorrow')[day_index] if day_index < 2 else f'{day:%A} {day}'}: {summary}."


def _format_measurement(label: str, value: float | None, unit: str) -> str:
    return "" if value is None else f"{label}{value + 0.0:g}{unit}"  # Adding 0.0 converts -0.0 to 0.0.


def _join_nonempty_parts(*parts: str) -> str:
    return ", ".join(filter(None, parts))
