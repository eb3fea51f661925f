/** Gives its items back by `number`, the greatest first. */
export class Heap<T extends { readonly number: number }> {
  private readonly items: T[] = [];

  push(item: T): void {
    const { items } = this;
    let at = items.length;
    for (; at > 0 && items[(at - 1) >> 1].number < item.number; at = (at - 1) >> 1) items[at] = items[(at - 1) >> 1];
    items[at] = item;
  }

  pop(): T | undefined {
    const { items } = this;
    const [top] = items;
    const last = items.pop() as T;
    if (items.length === 0) return top;
    let at = 0;
    for (let child = 1; child < items.length; child = 2 * at + 1) {
      if (child + 1 < items.length && items[child + 1].number > items[child].number) child++;
      if (items[child].number <= last.number) break;
      items[at] = items[child];
      at = child;
    }
    items[at] = last;
    return top;
  }
}
