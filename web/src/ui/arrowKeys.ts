/** A key handler for a list, which moves the focus among its items that match `selector`. */
export function arrowKeys(selector: string, previous = "ArrowUp", next = "ArrowDown") {
  return (event: KeyboardEvent & { currentTarget: HTMLElement }) => {
    const items = [...event.currentTarget.querySelectorAll<HTMLElement>(selector)];
    const at = items.indexOf(event.target as HTMLElement);
    const target = { [previous]: at - 1, [next]: at + 1, Home: 0, End: items.length - 1 }[event.key];
    if (at < 0 || target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    items[target]?.focus();
  };
}
