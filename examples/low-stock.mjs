// Hears of each product that runs low, or stops being low, as stock changes.
import { open } from 'iql';

const db = await open();
await db.run(`
  table stock (sku: String key, on_hand: Int, reorder_at: Int);
  view low = [(s.sku, missing: s.reorder_at - s.on_hand) | s <- stock; s.on_hand < s.reorder_at];
`);

db.view('low').subscribe((row, weight) => {
  console.log(weight > 0 ? `order ${row.missing} of ${row.sku}` : `cancel ${row.missing} of ${row.sku}`);
});

const stock = db.table('stock');
stock.insert([
  { sku: 'BEAN-1', on_hand: 40, reorder_at: 10 },
  { sku: 'TEA-1', on_hand: 12, reorder_at: 5 },
]);
stock.upsert({ sku: 'BEAN-1', on_hand: 3, reorder_at: 10 });
stock.upsert({ sku: 'BEAN-1', on_hand: 50, reorder_at: 10 });

await db.close();
