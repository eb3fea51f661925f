const status = document.querySelector('#status');
const body = document.querySelector('tbody');
/** The rows by product, which is the view's key for one seller. */
const sales = new Map();

function rowOf({ product, orders, total }) {
  const row = document.createElement('tr');
  for (const value of [product, orders, total]) row.insertCell().textContent = value;
  return row;
}

const events = new EventSource(`sales?${new URLSearchParams({ key: location.hash.slice(1) })}`);

// One event is one commit, so the page never shows half of one. After a lost connection, the first has all the rows.
events.addEventListener('message', ({ data }) => {
  const { whole, added, removed } = JSON.parse(data);
  if (whole) sales.clear();
  for (const row of removed) sales.delete(row.product);
  for (const row of added) sales.set(row.product, row);
  body.replaceChildren(...[...sales.values()].sort((a, b) => b.total - a.total).map(rowOf));
  status.textContent = 'Connected';
});

events.addEventListener('error', () => {
  status.textContent = events.readyState === EventSource.CLOSED ? 'This link is not valid' : 'Connecting again…';
});

window.addEventListener('hashchange', () => location.reload());
