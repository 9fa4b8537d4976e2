export function find<T extends HTMLElement = HTMLElement>(selector: string): T {
  const element = document.querySelector<T>(selector);
  if (!element) throw new Error(`The page has no ${selector}`);
  return element;
}

export function input(selector: string): HTMLInputElement {
  return find<HTMLInputElement>(selector);
}

/** Runs `render` now and whenever a field of the card changes. If it throws, the card shows why. */
export function keepRendered(card: string, render: () => void): () => void {
  const update = (): void => {
    let message = "";
    try {
      render();
    } catch (error) {
      message = (error as Error).message;
    }
    find(`${card} .error`).textContent = message;
  };
  find(card).addEventListener("input", update);
  update();
  return update;
}
