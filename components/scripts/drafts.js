// Restores unsent text and files after Streamlit has replaced their fields.

// Python receives these fields' text only on submission, and React discards it on unmount.
const DRAFT_FIELD_SELECTOR = ".stChatInput textarea, [class*=st-key-new-server] :is(input, textarea)";
const draftFields = new Map(); // By ARIA label. A detached element retains its value.
const draftFiles = new Map(); // By name.
let chatInput = null;

function setFieldValue(field, value) {
  // React ignores an input event that follows an assignment through the element's own setter.
  Reflect.set(Object.getPrototypeOf(field), "value", value, field);
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function restoreDraftText() {
  for (const field of document.querySelectorAll(DRAFT_FIELD_SELECTOR)) {
    const previousField = draftFields.get(field.ariaLabel);
    draftFields.set(field.ariaLabel, field);
    if (previousField?.value && previousField !== field && !field.value) {
      setFieldValue(field, previousField.value);
      field.dispatchEvent(new FocusEvent("focusout", { bubbles: true })); // Commits it to its form.
    }
  }
}

function recordDraftFiles(event) {
  if (!event.target.closest?.(".stChatInput")) return;
  const { files } = event.dataTransfer ?? event.clipboardData ?? event.target;
  for (const file of files ?? []) draftFiles.set(file.name, file);
}

function restoreDraftFiles() {
  const fileInput = document.querySelector(".stChatInput input[type=file]");
  if (!fileInput || chatInput?.contains(fileInput)) return;
  const transfer = new DataTransfer();
  for (const { title } of chatInput?.querySelectorAll(".stFileChipName") ?? []) {
    if (draftFiles.has(title)) transfer.items.add(draftFiles.get(title));
  }
  chatInput = fileInput.closest(".stChatInput");
  draftFiles.clear();
  if (transfer.files.length) {
    fileInput.files = transfer.files;
    fileInput.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

function watchDrafts(signal) {
  const observer = new MutationObserver(() => {
    restoreDraftText();
    restoreDraftFiles();
  });
  observer.observe(document.body, { childList: true, subtree: true });
  signal.addEventListener("abort", () => observer.disconnect());
  for (const type of ["change", "drop", "paste"]) {
    document.addEventListener(type, recordDraftFiles, { signal, capture: true });
  }
  const setQuestion = ({ detail }) => setFieldValue(document.querySelector(".stChatInput textarea"), detail);
  document.addEventListener("thoughtline-set-question", setQuestion, { signal });
  restoreDraftText();
  restoreDraftFiles();
}
