// First: iql compile cafe.iql -o cafe.mjs
import { create } from './cafe.mjs';

const PRODUCTS = [
  { name: 'Espresso', category: 'Coffee', price: '2.40' },
  { name: 'Flat white', category: 'Coffee', price: '3.60' },
  { name: 'Assam', category: 'Tea', price: '2.80' },
  { name: 'Sencha', category: 'Tea', price: '3.10' },
  { name: 'Croissant', category: 'Bakery', price: '2.20' },
  { name: 'Cinnamon bun', category: 'Bakery', price: '3.30' },
];

const db = create();
db.table('products').insert(PRODUCTS);

const element = (id) => document.getElementById(id);
const euros = new Intl.NumberFormat('en', { style: 'currency', currency: 'EUR' }).format;

function labelled(tag, label, figure) {
  const line = document.createElement(tag);
  line.append(label, Object.assign(document.createElement('b'), { textContent: figure }));
  return line;
}

/** Fills the element that has a view's name, now and whenever the view changes. */
function show(name, draw) {
  const view = db.view(name);
  const redraw = () => element(name).replaceChildren(...draw(view.value()));
  view.subscribe(redraw);
  redraw();
}

const history = [];
let lastId = 0;

function write(verb, sales) {
  const start = performance.now();
  db.table('sales')[verb](sales);
  const ms = (performance.now() - start).toFixed(1);
  element('status').value =
    `${verb === 'insert' ? 'Added' : 'Removed'} ${sales.length.toLocaleString('en')} in ${ms} ms`;
  element('undo').disabled = history.length === 0;
}

function sell(products) {
  const sales = products.map(({ name }) => ({ id: ++lastId, product: name, qty: 1 }));
  history.push(sales);
  write('insert', sales);
}

show('menu', (products) =>
  products.map((product) =>
    Object.assign(labelled('button', product.name, euros(product.price)), { onclick: () => sell([product]) }),
  ),
);
show('takings', (total) => [euros(total)]);
show('by_category', (rows) => rows.map(({ category, revenue }) => labelled('li', category, euros(revenue))));
show('best_sellers', (rows) => rows.map(({ name, sold }) => labelled('li', name, sold.toLocaleString('en'))));

const anyProduct = () => PRODUCTS[Math.floor(Math.random() * PRODUCTS.length)];
element('rush').onclick = () => sell(Array.from({ length: 10_000 }, anyProduct));
element('undo').onclick = () => write('delete', history.pop());
