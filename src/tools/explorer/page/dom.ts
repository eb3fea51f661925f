import type { Cell, Column, Row } from '../protocol.ts';

type Attributes = Record<string, string | number | boolean>;

/** A string becomes a text node, so no name or value is ever read as markup. */
type Child = Node | string;

function filled<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function button(attributes: Attributes, onPress: () => void, ...children: Child[]): HTMLButtonElement {
  const element = html('button', { type: 'button', ...attributes }, ...children);
  element.addEventListener('click', onPress);
  return element;
}

/** An element of index.html. */
export function part<E extends Element = HTMLElement>(id: string): E {
  return document.querySelector(`#${id}`) as E;
}

/** Leaves the children alone if they would be the same, so that the focus and a selection stay, and no alert is repeated. */
export function fill(parent: Element, children: readonly Element[]): void {
  const isSame =
    children.length === parent.children.length && children.every((it, at) => it.isEqualNode(parent.children[at]));
  if (!isSame) parent.replaceChildren(...children);
}

export const quiet = (text: string) => html('span', { class: 'quiet' }, text);

export const note = (text: string) => html('p', { class: 'note' }, text);

export const failure = (error: Error) => html('p', { class: 'note failure', role: 'alert' }, error.message);

/** Keys with Ctrl, Alt or Meta are left to the browser. */
export function onKeys(element: HTMLElement, actions: Record<string, () => void>): void {
  element.addEventListener('keydown', (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
}

/** The keys that move up and down among `items()`, stopping at either end. */
export function listKeys<T>(items: () => readonly T[], current: () => T | undefined, go: (item: T) => void) {
  const by = (step: number) => () => {
    const all = items();
    const item = all[Math.max(0, Math.min(all.length - 1, all.indexOf(current() as T) + step))];
    if (item !== undefined) go(item);
  };
  return {
    ArrowUp: by(-1),
    ArrowDown: by(1),
    PageUp: by(-10),
    PageDown: by(10),
    Home: by(-Infinity),
    End: by(Infinity),
  };
}

/** Marks the chosen option of a list box that keeps the focus itself. */
export function markChosen(list: Element, chosen: Element | undefined): void {
  list.querySelector('[aria-selected="true"]')?.setAttribute('aria-selected', 'false');
  chosen?.setAttribute('aria-selected', 'true');
  if (chosen) list.setAttribute('aria-activedescendant', chosen.id);
  else list.removeAttribute('aria-activedescendant');
}

function content(cell: Cell): HTMLElement {
  if (cell === null) return html('span', { class: 'null' }, 'null');
  return typeof cell === 'string' ? html('span', {}, cell) : html('span', {}, cell.cut, quiet('…'));
}

export const alignment = (column: Column | undefined) => (column?.kind === 'number' ? 'number' : '');

export function cellsOf(row: Row, columns: readonly Column[]): HTMLElement[] {
  return row.cells.map((cell, position) => html('td', { class: alignment(columns[position]) }, content(cell)));
}
