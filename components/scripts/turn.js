// What a rendered turn does in the browser: panels, tabs, copying, evidence links and the answers' height.
const openStateByPanelId = new Map(); // A panel's HTML is replaced when its step changes.
const pendingTurns = new Set();
let pendingPassageId = null;
const COPIED_LABEL_MILLISECONDS = 1500;

function setPanelOpen(panel, isOpen) {
  openStateByPanelId.set(panel.id, (panel.open = isOpen));
}

function restorePanels() {
  for (const [panelId, isOpen] of openStateByPanelId) {
    const panel = document.getElementById(panelId);
    // Each slide chooses its own open step.
    if (!panel || panel.open === isOpen || panel.closest(".tl-slides")) continue;
    panel.open = isOpen;
    const group = panel.parentElement.closest(".tl-group");
    if (isOpen && group && !openStateByPanelId.has(group.id)) group.open = true;
  }
}

function selectTab(turn, cardId) {
  const tabs = [...turn.querySelectorAll(".tl-tab")];
  turn.dataset.tab = tabs.some((tab) => tab.dataset.tab === cardId) ? cardId : (tabs[0]?.dataset.tab ?? "");
  for (const tab of tabs) {
    tab.ariaPressed = tab.dataset.tab === turn.dataset.tab;
    document.getElementById(tab.dataset.tab).toggleAttribute("data-background", tab.ariaPressed === "false");
  }
}

/** Clamp the answers so that the turn's first row of cards fits the screen, and follow streaming text. */
function layOutTurn(turn) {
  selectTab(turn, turn.dataset.tab);
  const cards = [...turn.querySelectorAll(".tl-card")].filter((card) => card.offsetHeight);
  const head = turn.querySelector(".tl-turn-head");
  const headHeight = head.offsetHeight;
  if (cards.length && !turn.matches("[data-expanded], :has(.tl-steps details[open])")) {
    const firstRow = cards.filter((card) => card.offsetTop === cards[0].offsetTop);
    const answerHeight = Math.max(...firstRow.map((card) => card.querySelector(".tl-answer")?.offsetHeight ?? 0));
    const parts = [head, cards[0], turn.querySelector(".tl-conflicts")];
    const height = parts.reduce((sum, part) => sum + (part?.offsetHeight ?? 0), 0) - answerHeight;
    setLength(turn, ".tl-answer", "--height-without-answer", height);
    // With a new limit, another card may be the tallest, so measure once more.
    if (Math.abs(height - (turn.heightWithoutAnswer ?? 0)) > 1) scheduleLayout([turn]);
    turn.heightWithoutAnswer = height;
  }
  setLength(turn, ".tl-head", "--turn-head-height", headHeight);
  for (const answer of turn.querySelectorAll(".tl-answer")) {
    answer.parentElement.toggleAttribute("data-clamped", answer.scrollHeight > answer.clientHeight + 1);
    if (!answer.matches(".tl-autoscroll")) answer.scrollTop = 0;
  }
  for (const text of turn.querySelectorAll(".tl-autoscroll")) text.scrollTop = text.scrollHeight;
  for (const button of turn.querySelectorAll("[data-show-all]")) {
    setLabel(button, turn.hasAttribute("data-expanded") ? "Show less" : "Show all");
  }
  for (const button of turn.querySelectorAll("[data-open-all]")) {
    setLabel(button, findClosedPanel(button) ? "Open all" : "Close all");
  }
}

function setLength(turn, selector, property, pixels) {
  for (const element of turn.querySelectorAll(selector)) element.style.setProperty(property, `${pixels}px`);
}

function setLabel(button, label) {
  if (button.textContent !== label) button.textContent = label;
}

function findClosedPanel(button) {
  return button.closest(".tl-card").querySelector(".tl-steps details:not([open])");
}

function scheduleLayout(turns = document.querySelectorAll(".tl-turn")) {
  if (!pendingTurns.size && turns.length) requestAnimationFrame(layOutPendingTurns);
  for (const turn of turns) pendingTurns.add(turn);
}

function layOutPendingTurns() {
  const turns = [...pendingTurns].filter((turn) => turn.isConnected);
  pendingTurns.clear();
  turns.forEach(layOutTurn);
}

function revealElement(element) {
  const turn = element.closest(".tl-turn");
  selectTab(turn, element.closest(".tl-card").id);
  for (let panel = element.closest("details"); panel; panel = panel.parentElement.closest("details")) {
    setPanelOpen(panel, true);
  }
  element.tabIndex = -1;
  element.scrollIntoView({ block: "center" });
  element.focus();
}

function followSourceLink(elementId) {
  const passage = document.getElementById(elementId);
  // The passage may be in an earlier turn that is not on the page yet.
  const earlierButton = passage ? null : document.querySelector("[data-view-command=earlier]");
  pendingPassageId = earlierButton && elementId;
  if (passage) revealElement(passage);
  else earlierButton?.click();
}

async function copyText(button, text) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // The Clipboard API needs a secure context, which plain HTTP on a LAN is not.
    const handleCopy = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", handleCopy, { once: true });
    document.execCommand("copy");
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), COPIED_LABEL_MILLISECONDS);
}

function handleTurnClick(event) {
  const target = event.target.closest?.(".tl :is(button, summary, .tl-value)");
  const turn = target?.closest(".tl-turn");
  if (!target) return;
  if (target.matches("summary")) {
    openStateByPanelId.set(target.parentElement.id, !target.parentElement.open);
  } else if (target.matches("[data-copy], [data-copy-code]")) {
    copyText(target, target.dataset.copy ?? target.closest(".tl-code-block").querySelector("pre").textContent);
  } else if (target.matches("[data-tab]")) {
    selectTab(turn, target.dataset.tab);
  } else if (target.matches("[data-open-all]")) {
    const isOpen = Boolean(findClosedPanel(target));
    for (const panel of target.closest(".tl-card").querySelectorAll(".tl-steps details")) setPanelOpen(panel, isOpen);
  } else if (target.matches("[data-show-all]")) {
    if (!turn.toggleAttribute("data-expanded")) turn.scrollIntoView();
  } else if (target.matches("a")) {
    event.preventDefault();
    // Touch input has no hover state, so the first tap only shows the tooltip.
    const isFirstTap = event.pointerType === "touch" && !target.hasAttribute("data-tapped");
    target.toggleAttribute("data-tapped", isFirstTap);
    if (isFirstTap) target.focus();
    else followSourceLink(target.getAttribute("href").slice(1));
  }
  if (turn) scheduleLayout([turn]);
}

function expandOnHiddenFocus({ target }) {
  const answer = target.closest?.("[data-clamped] > .tl-answer:not(.tl-autoscroll)");
  if (!answer || !target.matches(":focus-visible")) return;
  if (answer.scrollTop || target.getBoundingClientRect().bottom > answer.getBoundingClientRect().bottom) {
    answer.closest(".tl-turn").toggleAttribute("data-expanded", true);
    scheduleLayout([answer.closest(".tl-turn")]);
  }
}

function handleMutations(mutations) {
  restorePanels();
  if (pendingPassageId && document.getElementById(pendingPassageId)) followSourceLink(pendingPassageId);
  // Dialogs lie outside the element that carries Streamlit's colour scheme.
  if (document.querySelector("[role=dialog]")) {
    document.body.style.colorScheme = getComputedStyle(document.querySelector(".stApp")).colorScheme;
  }
  for (const { target, addedNodes } of mutations) {
    const turn = target.closest(".tl-turn");
    if (turn) scheduleLayout([turn]);
    else if (target.closest(".tl-view")) scheduleLayout([...addedNodes].filter((node) => node.matches?.(".tl-turn")));
  }
}

function watchTurns(signal) {
  const mutationObserver = new MutationObserver(handleMutations);
  mutationObserver.observe(document.body, { childList: true, subtree: true });
  const resizeObserver = new ResizeObserver(() => {
    const bottomBar = document.querySelector(".stBottom");
    document.documentElement.style.setProperty("--bottom-bar-height", `${bottomBar?.offsetHeight ?? 0}px`);
    scheduleLayout();
  });
  // The sidebar changes the main area's width, and attachments change the bottom bar's height.
  let observedElements = [];
  const layoutObserver = new MutationObserver(() => {
    const elements = [...document.querySelectorAll(".stMain, .stBottom")];
    if (elements.length === observedElements.length && observedElements.every((element) => element.isConnected)) return;
    resizeObserver.disconnect();
    for (const element of (observedElements = elements)) resizeObserver.observe(element);
  });
  layoutObserver.observe(document.body, { childList: true, subtree: true });
  document.addEventListener("click", handleTurnClick, { signal });
  document.addEventListener("focusin", expandOnHiddenFocus, { signal });
  signal.addEventListener("abort", () => {
    for (const observer of [mutationObserver, layoutObserver, resizeObserver]) observer.disconnect();
  });
  scheduleLayout();
}
