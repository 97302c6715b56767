// Reports the clicks of rendered buttons to the Streamlit script, and reruns a tab whose data may be stale.

// Tool switches, entered API keys and stored items are shared between tabs.
const tabChannel = new BroadcastChannel("thoughtline");
let isStale = false;
tabChannel.onmessage = () => (isStale = true);

function findRunInView() {
  const turns = [...document.querySelectorAll(".tl-turn")];
  const turn = turns.find((candidate) => candidate.getBoundingClientRect().bottom > innerHeight / 3);
  return turn?.querySelector("[data-run]")?.dataset.run ?? "";
}

function leaveOnEscape(event) {
  if (event.key !== "Escape" || document.querySelector("[role=dialog]")) return;
  document.querySelector("[data-command=leave_presenter], [data-command=close_replay]")?.click();
}

export default function mountBridge({ setTriggerValue }) {
  function reportClick(event) {
    const button = event.target.closest?.(".tl [data-command]");
    if (!button) return;
    const run = button.dataset.command === "present" ? findRunInView() : button.dataset.run;
    setTriggerValue("command", { ...button.dataset, run });
  }

  function rerunIfStale() {
    if (!isStale || document.querySelector("[role=dialog]")) return; // A rerun would close the dialog.
    isStale = false;
    setTriggerValue("refresh", true);
  }

  function rerunWhenPossible() {
    isStale = true;
    rerunIfStale();
  }

  const abortController = new AbortController();
  const options = { signal: abortController.signal, capture: true };
  document.addEventListener("click", reportClick, options);
  document.addEventListener("keydown", leaveOnEscape, options);
  document.addEventListener("thoughtline-stale", rerunWhenPossible, options);
  for (const type of ["click", "change"]) {
    document.addEventListener(type, () => tabChannel.postMessage(null), options);
  }
  window.addEventListener("focus", rerunIfStale, options);
  watchDrafts(abortController.signal);
  watchTurns(abortController.signal);
  document.body.classList.add("tl-listening");
  return () => {
    document.body.classList.remove("tl-listening");
    abortController.abort();
  };
}
