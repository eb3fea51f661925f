import { appendFileSync, writeFileSync } from 'node:fs';
import { random } from '../workloads/random.mjs';

const STATUSES = ['placed', 'shipped', 'completed', 'returned'];
const DAYS = Array.from({ length: 730 }, (_, day) => new Date(Date.UTC(2023, 0, 1 + day)).toISOString().slice(0, 10));

/** Writes orders until `isEnough(rows, bytes)`, and gives the figures that a load is checked by. */
export function writeOrders(file, isEnough) {
  const { below } = random(7);
  writeFileSync(file, 'id,customer,status,qty,price,day\n');
  let [rows, qty, bytes] = [0, 0, 0];
  while (!isEnough(rows, bytes)) {
    let text = '';
    for (let i = 0; i < 10_000; i++) {
      const quantity = 1 + below(10);
      const price = ((100 + below(99_900)) / 100).toFixed(2);
      text += `${rows++},${below(50_000)},${STATUSES[below(4)]},${quantity},${price},${DAYS[below(730)]}\n`;
      qty += quantity;
    }
    appendFileSync(file, text);
    bytes += text.length;
  }
  return { rows, qty, bytes };
}
