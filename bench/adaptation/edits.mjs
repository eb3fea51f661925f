// Edits of a view `v`: its definition before and after, and the SQL of the latter.
// Prices are uniform from 100 to 99,999, days from 0 to 729, and a customer's score from 0 to 99.

const FROM = {
  orders: { iql: 'o <- orders', sql: 'orders o' },
  customers: {
    iql: 'o <- orders; c <- customers; o.customer = c.id',
    sql: 'orders o join customers c on o.customer = c.id',
  },
  archive: {
    iql: 'o <- archive; c <- customers; o.customer = c.id',
    sql: 'archive o join customers c on o.customer = c.id',
  },
  accounts: {
    iql: 'o <- orders; a <- accounts; o.customer = a.id',
    sql: 'orders o join accounts a on o.customer = a.id',
  },
  all: {
    iql: 'o <- orders; c <- customers; p <- products; o.customer = c.id; o.product = p.id',
    sql: 'orders o join customers c on o.customer = c.id join products p on o.product = p.id',
  },
};

// Conditions and plain fields are written so that both languages read them alike.
const select = (fields, from, where) => ({
  iql: `[(${fields}) | ${from.iql}${where ? `; ${where}` : ''}]`,
  sql: `select ${fields} from ${from.sql} where ${where ?? 'true'}`,
});

const AGGREGATES = {
  revenue: { iql: 'sum net', sql: 'sum(o.qty * o.price)' },
  sales: { iql: 'count o', sql: 'count(*)' },
  dearest: { iql: 'max o.price', sql: 'max(o.price)' },
};

function grouped(keys, aggregates, from, where) {
  const names = keys.replace(/\w\./g, '');
  const iql = aggregates.map((name) => `${name}: ${AGGREGATES[name].iql}`).join(', ');
  const sql = aggregates.map((name) => `${AGGREGATES[name].sql} as ${name}`).join(', ');
  const net = aggregates.includes('revenue') ? 'let net = o.qty * o.price; ' : '';
  return {
    iql: `[(${names}, ${iql}) | ${from.iql}; ${where ? `${where}; ` : ''}${net}group by ${keys}]`,
    sql: `select ${keys}, ${sql} from ${from.sql} where ${where ?? 'true'} group by ${keys}`,
  };
}

const LINE = 'o.id, o.customer, o.price, c.region';
const ORDER = 'o.id, o.customer, o.price';
const lines = (where) => select(LINE, FROM.customers, where);
const revenue = (where) => grouped('c.region, p.category', ['revenue', 'sales'], FROM.all, where);
const dearest = (where) => grouped('o.customer', ['dearest'], FROM.orders, where);
const topThree = (where) => ({
  iql: `[best | o <- orders; ${where}; group by o.customer
       ; best <- take 3 [(r.customer, r.id, r.price) | r <- o; order by r.price desc, r.id]]`,
  sql: `select customer, id, price from orders o where ${where}
        qualify row_number() over (partition by customer order by price desc, id) <= 3`,
});
const both = (left, right) => ({ iql: `${left.iql} ++ ${right.iql}`, sql: `${left.sql} union all ${right.sql}` });
const linesOn = (column) =>
  select('o.id, o.price, c.region', {
    iql: `o <- orders; c <- customers; o.${column} = c.id`,
    sql: `orders o join customers c on o.${column} = c.id`,
  });

const ABOVE = {
  regions: {
    iql: '[(region, total: sum r.price) | r <- v; group by r.region]',
    sql: 'select region, sum(price) as total from v group by region',
  },
  spenders: {
    iql: '[(customer, total: sum r.price) | r <- v; group by r.customer]',
    sql: 'select customer, sum(price) as total from v group by customer',
  },
};

const edit = (name, before, after, above = {}) => ({ name, before, after, above });

/** Each concerns about 1% of the orders. */
export const SMALL_EDITS = [
  edit('rows: narrow on a held field', lines('o.price >= 1100'), lines('o.price >= 2100')),
  edit('rows: narrow on a field not held', lines(), lines('o.day >= 7')),
  edit('rows: widen', lines('o.price >= 2100'), lines('o.price >= 1100')),
  edit('rows: move a window', lines('o.day >= 300 and o.day < 665'), lines('o.day >= 304 and o.day < 669')),
  edit('rows: a condition on the customer', lines(), lines('c.score >= 1')),
  edit('rows: add a branch', lines(), both(lines(), select(LINE, FROM.archive))),
  edit('rows: join, 1% without a partner', select(ORDER, FROM.orders), select(ORDER, FROM.accounts)),
  edit('rows: unjoin, 1% without a partner', select(ORDER, FROM.accounts), select(ORDER, FROM.orders)),
  edit(
    'few rows: drop a field',
    lines('o.price >= 99000'),
    select('o.id, o.price, c.region', FROM.customers, 'o.price >= 99000'),
  ),
  edit(
    'few rows: add a field',
    lines('o.price >= 99000'),
    select(`${LINE}, o.qty`, FROM.customers, 'o.price >= 99000'),
  ),
  edit('groups: coarser', revenue(), grouped('c.region', ['revenue', 'sales'], FROM.all)),
  edit('groups: narrow', revenue(), revenue('o.day >= 7')),
  edit('groups: widen', revenue('o.day < 723'), revenue('o.day < 730')),
  edit('max: narrow', dearest(), dearest('o.day >= 7')),
  edit('top three: widen', topThree('o.day >= 14'), topThree('o.day >= 7')),
  edit('views above: narrow', lines('o.price >= 1100'), lines('o.price >= 2100'), ABOVE),
];

/** Each concerns half of the orders, or more. */
export const LARGE_EDITS = [
  edit('rows: half leave', lines(), lines('o.day >= 365')),
  edit('rows: 90% leave', lines(), lines('o.price >= 90000')),
  edit('rows: 90% enter', lines('o.price >= 90000'), lines()),
  edit('groups: half enter', revenue('o.day >= 365'), revenue()),
  edit('groups: 90% leave', revenue(), revenue('o.day >= 657')),
  edit('all rows: drop a field', lines(), select('o.id, o.price, c.region', FROM.customers)),
  edit('all rows: add a field', lines(), select(`${LINE}, o.qty`, FROM.customers)),
  edit(
    'groups: add an aggregate',
    revenue(),
    grouped('c.region, p.category', ['revenue', 'sales', 'dearest'], FROM.all),
  ),
  edit('all rows: unjoin, dropping a field', lines(), select(ORDER, FROM.orders)),
  edit('all rows: join, adding a field', select(ORDER, FROM.orders), lines()),
  edit('all rows: another join condition', linesOn('customer'), linesOn('product')),
  edit('an unrelated definition', lines(), grouped('o.day', ['revenue'], FROM.orders)),
];
