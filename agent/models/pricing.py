"""The cost of a request, from the offline price table of genai-prices."""

import threading

from agent.providers import get_profile
from agent.values import ModelChoice, Usage


def compute_usage(
    choice: ModelChoice,
    input_tokens: int,
    output_tokens: int,
    cache_read_tokens: int = 0,
    cache_write_tokens: int = 0,
) -> Usage:
    """Return the token counts with their cost, which is None if the price is unknown.

    Args:
        choice: The model choice, which selects the price list and the model in it.
        input_tokens: The input token count, including cache reads and writes; 0 if the provider reported no
            usage.
        output_tokens: The output token count, including reasoning.
        cache_read_tokens: The part of the input that was read from the prompt cache.
        cache_write_tokens: The part of the input that was written to the prompt cache.
    """
    price_list = get_profile(choice).price_list
    if not price_list or not input_tokens:
        return Usage(input_tokens, output_tokens, cache_read_tokens)
    import genai_prices

    token_counts = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read_tokens,
        cache_write_tokens=cache_write_tokens,
    )
    try:
        price = genai_prices.calc_price(token_counts, choice.model, provider_id=price_list)
    except LookupError, ValueError:  # An unlisted model, or inconsistent counts.
        return Usage(input_tokens, output_tokens, cache_read_tokens)
    return Usage(input_tokens, output_tokens, cache_read_tokens, float(price.total_price))


def preload_prices(choice: ModelChoice) -> None:
    """Load the price table for `choice` in a thread, so that the delay overlaps the first request."""
    if get_profile(choice).price_list:
        threading.Thread(target=compute_usage, args=(choice, 1, 1), name="prices").start()
