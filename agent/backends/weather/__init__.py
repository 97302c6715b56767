"""The weather tool's Open-Meteo backend: the HTTP client, geocoding and forecast formatting."""
