"""An Open-Meteo API on loopback. The locations are real; their weather is synthetic."""

from contextlib import contextmanager
from datetime import date, timedelta
from typing import NamedTuple

from tests.support.http import Response, serve_http


class Location(NamedTuple):
    name: str
    admin1: str
    country: str
    country_code: str
    latitude: float
    longitude: float
    temperature: float
    humidity: int
    weather_code: int


LOCATIONS = [
    Location("Tokyo", "Tokyo", "Japan", "JP", 35.69, 139.69, 18.4, 55, 1),
    Location("London", "England", "United Kingdom", "GB", 51.51, -0.13, 11.2, 81, 61),
    Location("London", "Ontario", "Canada", "CA", 42.98, -81.23, -3.5, 74, 71),
    Location("Paris", "Île-de-France", "France", "FR", 48.85, 2.35, 13.7, 68, 3),
    Location("Paris", "Texas", "United States", "US", 33.66, -95.56, 24.1, 40, 0),
    Location("New York", "New York", "United States", "US", 40.71, -74.01, 7.9, 52, 2),
    Location("Cairo", "Cairo", "Egypt", "EG", 30.06, 31.25, 29.3, 27, 0),
    Location("Oslo", "Oslo", "Norway", "NO", 59.91, 10.75, -6.8, 86, 73),
    Location("Sydney", "New South Wales", "Australia", "AU", -33.87, 151.21, 22.6, 63, 80),
    Location("Rome", "Lazio", "Italy", "IT", 41.89, 12.51, 16.5, 59, 2),
    Location("Berlin", "Berlin", "Germany", "DE", 52.52, 13.41, 5.3, 77, 45),
    Location("Madrid", "Madrid", "Spain", "ES", 40.42, -3.7, 20.8, 35, 0),
    Location("Sankt Gallen", "Saint Gallen", "Switzerland", "CH", 47.42, 9.37, 2.4, 79, 3),
]


def search_locations(query):
    name, _, region = (part.strip().lower() for part in query["name"].partition(","))
    results = [
        dict(zip(Location._fields[:6], location, strict=False))
        for location in LOCATIONS
        if location.name.lower().startswith(name)
        and region in ("", location.admin1.lower(), location.country.lower())
    ]
    return {"results": results[: int(query.get("count", 10))]} if results else {"generationtime_ms": 0.1}


def build_forecast(query):
    location = next(location for location in LOCATIONS if location.latitude == float(query["latitude"]))
    day_offsets = range(int(query.get("forecast_days", 7)))

    def compute_temperature(celsius_offset):
        celsius = location.temperature + celsius_offset
        return round(celsius * 1.8 + 32 if query.get("temperature_unit") == "fahrenheit" else celsius, 1)

    current = {
        "temperature_2m": compute_temperature(0),
        "relative_humidity_2m": location.humidity,
        "weather_code": location.weather_code,
        "wind_speed_10m": 5.8 if query.get("wind_speed_unit") == "mph" else 9.4,
    }
    daily = {
        "temperature_2m_min": [compute_temperature(day - 4) for day in day_offsets],
        "temperature_2m_max": [compute_temperature(day + 2) for day in day_offsets],
        "weather_code": [location.weather_code for _ in day_offsets],
    }
    return {
        "current": {name: current[name] for name in query["current"].split(",")},
        "daily": {"time": [str(date(2027, 1, 4) + timedelta(day)) for day in day_offsets]}
        | {name: daily[name] for name in query["daily"].split(",")},
    }


@contextmanager
def serve_open_meteo():
    """Yield a server whose `.settings` point the weather tool at it."""
    routes = {"/v1/search": search_locations, "/v1/forecast": build_forecast}
    with serve_http(lambda request: Response(routes[request.path](request.query))) as server:
        server.settings = {
            "geocoding_url": f"{server.url}/v1/search",
            "forecast_url": f"{server.url}/v1/forecast",
        }
        yield server
