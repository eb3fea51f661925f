import { html, onKeys } from './dom.ts';

const NARROWEST = 240;
const STEP = 60;
/** What a panel leaves of the room that it shares. */
const LEFT_OVER = 160;

/** The left edge of a panel, which is dragged or moved with the arrow keys. It sets the panel's `--width`. */
export function splitterOf(panel: HTMLElement): HTMLElement {
  const label = { 'aria-label': 'Width of the panel', 'aria-orientation': 'vertical', 'aria-valuemin': NARROWEST };
  const edge = html('div', { class: 'splitter', role: 'separator', tabindex: 0, ...label });
  const widest = () => (panel.parentElement as HTMLElement).clientWidth - LEFT_OVER;
  const resize = (width: number) =>
    panel.style.setProperty('--width', `${Math.max(NARROWEST, Math.min(widest(), width))}px`);
  new ResizeObserver(() => {
    edge.ariaValueNow = String(panel.offsetWidth);
    edge.ariaValueMax = String(widest());
  }).observe(panel);
  edge.addEventListener('pointerdown', (event) => {
    event.preventDefault();
    edge.setPointerCapture(event.pointerId);
  });
  edge.addEventListener('pointermove', ({ pointerId, clientX }) => {
    if (edge.hasPointerCapture(pointerId)) resize(panel.getBoundingClientRect().right - clientX);
  });
  edge.addEventListener('dblclick', () => panel.style.removeProperty('--width'));
  onKeys(edge, {
    ArrowLeft: () => resize(panel.offsetWidth + STEP),
    ArrowRight: () => resize(panel.offsetWidth - STEP),
    Home: () => resize(NARROWEST),
    End: () => resize(widest()),
  });
  return edge;
}
