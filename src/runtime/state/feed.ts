import { Numbering } from '../numbering.ts';
import { same, type Value } from '../value.ts';

const FEW = 8;
const FIRST_NETTING = 1 << 21;

/** The changes to a view's elements since they were last drained. */
export class Feed {
  private elements: Value[] = [];
  private weights: number[] = [];
  private nextNetting = FIRST_NETTING;

  add(element: Value, weight: number): void {
    const { elements, weights } = this;
    if (elements.length <= FEW) {
      for (let i = 0; i < elements.length; i++) {
        if (!same(elements[i], element)) continue;
        weights[i] += weight;
        return;
      }
    }
    elements.push(element);
    weights.push(weight);
    if (elements.length === this.nextNetting) {
      this.net();
      this.nextNetting = Math.max(2 * this.elements.length, FIRST_NETTING);
    }
  }

  /** Gives each element once, unless its changes cancel out. */
  drain(emit: (element: Value, weight: number) => void): void {
    if (this.elements.length === 0) return;
    if (this.elements.length > FEW) this.net();
    const { elements, weights } = this;
    this.elements = [];
    this.weights = [];
    for (let i = 0; i < elements.length; i++) if (weights[i] !== 0) emit(elements[i], weights[i]);
  }

  bytes(): number {
    return 64 * this.elements.length;
  }

  private net(): void {
    const numbering = new Numbering();
    const totals: number[] = [];
    this.elements.forEach((element, i) => {
      const number = numbering.add(element);
      totals[number] = (totals[number] ?? 0) + this.weights[i];
    });
    this.elements = numbering.values.filter((_, i) => totals[i] !== 0);
    this.weights = totals.filter((total) => total !== 0);
  }
}
