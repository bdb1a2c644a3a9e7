/** Saves bytes under a type that no browser displays, so that a sandbox's HTML never runs in the console's origin. */
export function download(name: string, content: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Opens the browser's file dialog. The list is empty if the user cancels. */
export function chooseFiles(options: { multiple?: boolean; accept?: string }): Promise<File[]> {
  return new Promise((resolve) => {
    const input = Object.assign(document.createElement("input"), { type: "file", ...options });
    input.onchange = input.oncancel = () => resolve([...(input.files ?? [])]);
    input.click();
  });
}
