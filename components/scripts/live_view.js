// Shows HTML from components/rendering: a fixed string, or the patches that session/live_channel.py sends.
const RECONNECT_MILLISECONDS = 1000;
const COMMANDS_BY_KEY = { ArrowRight: "next", PageDown: "next", " ": "next", ArrowLeft: "back", PageUp: "back" };

function parseElement(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

/** Apply a `Patch` of rendering/element_tree.py. A child that keeps its position is not touched. */
function applyPatch(container, { className, children }) {
  const previousChildren = [...container.children];
  const nextChildren = children.map((child) => {
    if (typeof child === "string") return parseElement(child);
    return typeof child === "number" ? previousChildren[child] : applyPatch(previousChildren[child.index], child);
  });
  container.className = className;
  for (const child of new Set(previousChildren).difference(new Set(nextChildren))) child.remove();
  nextChildren.forEach((child, index) => {
    if (container.children[index] !== child) container.insertBefore(child, container.children[index] ?? null);
  });
  return container;
}

/** Apply `patch`, and move the focus from a replaced control to its replacement. */
function patchKeepingFocus(root, patch) {
  const focused = document.activeElement;
  const scope = root.contains(focused) ? focused.parentElement.closest("[id]") : null;
  applyPatch(root, patch);
  if (!scope || focused.isConnected) return;
  const attributes = ["data-command", "data-view-command", "data-tab"].filter((name) => focused.hasAttribute(name));
  const selector = attributes.map((name) => `[${name}="${CSS.escape(focused.getAttribute(name))}"]`).join("");
  document.getElementById(scope.id)?.querySelector(focused.localName + selector)?.focus({ preventScroll: true });
}

function scrollToTarget(root, targetId) {
  const target = document.getElementById(targetId);
  const turn = target?.closest(".tl-turn") ?? root.querySelector(".tl-turn");
  root.querySelector(`.tl-tab[data-tab="${targetId}"]:not([aria-pressed=true])`)?.click();
  turn?.scrollIntoView();
  // A what-if branch may be in a later row, and a slide's newest row may be below a long result.
  const detail = target ?? [...root.querySelectorAll(".tl-fold[open] > .tl-inside > .tl-row")].at(-1);
  if (detail && detail !== turn) detail.scrollIntoView({ block: "nearest" });
}

function getSlideCommand(event) {
  const isTyping = event.target.matches("input, textarea") && event.target.value;
  const isPressingControl = event.key === " " && event.target.matches(":is(button, summary):focus-visible");
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  const isInDialogOrSidebar = event.target.closest("[role=dialog], .stSidebar");
  return isTyping || isPressingControl || hasModifier || isInDialogOrSidebar ? null : COMMANDS_BY_KEY[event.key];
}

function setChatInput(text) {
  document.dispatchEvent(new CustomEvent("thoughtline-set-question", { detail: text })); // See drafts.js.
}

/** Keep the server's scroll target in view while the layout changes, until the user scrolls or clicks. */
function createScroller(host, signal) {
  let scrollTarget, isPinned;
  const restoreScroll = () => isPinned && scrollToTarget(host, scrollTarget);
  const unpin = (event) => (isPinned &&= Boolean(event.target.closest?.(".stBottom, .tl-note")));
  const resizeObserver = new ResizeObserver(restoreScroll);
  resizeObserver.observe(host);
  signal.addEventListener("abort", () => resizeObserver.disconnect());
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    document.addEventListener(type, unpin, { signal, passive: true });
  }
  return (target) => {
    [scrollTarget, isPinned] = [target, true];
    requestAnimationFrame(restoreScroll);
  };
}

/**
 * Send a follow-up through `sendQuestion`, which skips Streamlit's rerun and reuses the settings of the last
 * question. Any interaction that could change them sends the next question through Streamlit instead.
 * Return the function to call when a new question appears.
 */
function interceptFollowUps(sendQuestion, signal) {
  let settingsState = "unknown"; // Then "submitted" through Streamlit, then "current".
  function handleInteraction(event) {
    const field = event.target;
    if (!field.closest?.(".stChatInput, .tl-view") || field.closest("[data-command]")) settingsState = "unknown";
    const isSubmission = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (!isSubmission || !field.matches(".stChatInput textarea") || !field.value.trim()) return;
    const hasFiles = document.querySelector(".stChatInput .stFileChipName");
    if (settingsState !== "current" || hasFiles || !sendQuestion(event, field.value)) {
      settingsState = "submitted";
      return;
    }
    event.stopPropagation();
    setChatInput("");
  }
  for (const type of ["pointerdown", "keydown", "input", "click"]) {
    document.addEventListener(type, handleInteraction, { signal, capture: true });
  }
  window.addEventListener("blur", handleInteraction, { signal }); // Another tab may change an API key.
  return () => settingsState === "submitted" && (settingsState = "current");
}

function connectView(host, { token, rerunWhenIdle }, signal) {
  let socket, root;
  let state = {};
  const scrollTo = createScroller(host, signal);
  const unacknowledgedQuestions = [];
  const sendQuestion = (event, question) =>
    state.acceptsQuestions && sendCommand(event, `ask ${question}`) && unacknowledgedQuestions.push(question);
  const confirmSettings = interceptFollowUps(sendQuestion, signal);

  function handleMessage({ data }) {
    const previousState = state;
    state = JSON.parse(data);
    if (!root) host.replaceChildren((root = document.createElement("div")));
    if (state.patch) patchKeepingFocus(root, state.patch);
    if (state.target !== previousState.target) {
      scrollTo(state.target);
      confirmSettings();
    }
    const hasBecomeIdle = rerunWhenIdle && previousState.isChanging && !state.isChanging;
    const isRejected = state.rejectionCount > previousState.rejectionCount;
    unacknowledgedQuestions.splice(0, state.questionCount - previousState.questionCount);
    if (hasBecomeIdle || isRejected) document.dispatchEvent(new Event("thoughtline-stale"));
  }

  function openSocket() {
    if (signal.aborted) return;
    socket = new WebSocket(`${location.pathname.replace(/\/$/, "")}/live`);
    socket.onopen = () => socket.send(token);
    socket.onmessage = (event) => {
      delete host.dataset.disconnected;
      handleMessage(event);
    };
    socket.onclose = () => {
      if (signal.aborted) return;
      [root, state.acceptsQuestions, host.dataset.disconnected] = [null, false, ""]; // The next patch is against an empty view.
      if (unacknowledgedQuestions.length) setChatInput(unacknowledgedQuestions.splice(0).join("\n"));
      setTimeout(openSocket, RECONNECT_MILLISECONDS);
    };
  }

  function sendCommand(event, command) {
    if (!command || socket.readyState !== WebSocket.OPEN) return false;
    event.preventDefault();
    socket.send(command);
    return true;
  }

  const handleClick = (event) => sendCommand(event, event.target.closest("[data-view-command]")?.dataset.viewCommand);
  const handleKey = (event) => root?.matches(".tl-slides") && sendCommand(event, getSlideCommand(event));
  host.addEventListener("click", handleClick, { signal });
  document.addEventListener("keydown", handleKey, { signal });
  signal.addEventListener("abort", () => socket.close());
  openSocket();
}

export default function mountView({ data, parentElement }) {
  // Streamlit calls this again whenever `data` may have changed, and the cleanup only on unmounting.
  const host = parentElement.querySelector(".tl-view") ?? parentElement.appendChild(document.createElement("div"));
  const source = data.token ?? data.html;
  host.className = "tl-view";
  if (host.source !== source) {
    host.abortController?.abort();
    Object.assign(host, { source, abortController: new AbortController() });
    if (data.token) connectView(host, data, host.abortController.signal);
    else host.innerHTML = data.html;
  }
  return () => {
    host.abortController.abort();
    host.source = null;
  };
}
