"""Run llama.cpp's server in a child process, since loading a model holds the GIL for seconds.

The process reads one line of JSON options, prints its URL, and exits when its standard input closes, so it
never outlives its parent.
"""

import json
import os
import signal
import sys


def estimate_physical_cores() -> int:
    """Return the number of physical cores, assuming two-way SMT above four logical CPUs."""
    logical_count = os.process_cpu_count() or 1
    return logical_count if logical_count <= 4 else max(4, logical_count // 2)


def run_server(
    model_path: str,
    api_key: str,
    slot_count: int,
    context_tokens: int,
    thread_count: int | None,
    state_directory: str,
) -> None:
    """Serve a model on a free loopback port until standard input closes, then exit the process.

    Args:
        model_path: An existing GGUF file.
        api_key: The server's API key, required of every request, since other local users can reach the port.
        slot_count: The number of concurrent requests.
        context_tokens: The context size of each slot.
        thread_count: The number of inference threads, or None for one per physical core.
        state_directory: The directory in which slot states are saved.
    """
    # By default an idle OpenMP thread spins for milliseconds, which starves the UI on few cores.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = model_path
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [api_key]
    params.ui = False
    params.verbosity = -1
    params.warmup = False
    params.n_parallel = slot_count
    params.n_ctx = slot_count * context_tokens
    params.n_batch = params.n_ubatch = 128  # A request can be cancelled only between batches.
    # Flash attention is slower on a CPU.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    params.slot_save_path = state_directory + os.sep
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = thread_count or estimate_physical_cores()
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # An in-flight request would block a graceful shutdown.


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    run_server(**json.loads(sys.stdin.readline()))
