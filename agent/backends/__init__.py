"""What the built-in tools call: Wikipedia, weather, arithmetic, messaging, memory and HTTP."""
