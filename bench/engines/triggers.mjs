// SQLite in memory with hand-written triggers: what a team builds when it has no such engine.
import Database from 'better-sqlite3';

const V2 = (row, sign) => `insert into v select region, category, ${sign} * ${row}.qty * ${row}.price, ${sign}
  from customers c, products p where c.id = ${row}.customer and p.id = ${row}.product
  on conflict do update set net = net + excluded.net, n = n + excluded.n;`;
const V3 = (row) => `delete from v where customer = ${row}.customer;
  insert into v select customer, price from orders where customer = ${row}.customer order by price desc limit 1;`;
const VIEWS = {
  V2: {
    create: `create index by_customer on orders (customer); create index by_product on orders (product);
      create table v (region, category, net, n, primary key (region, category)) without rowid;
      insert into v select region, category, sum(qty * price), count(*) from orders o, customers c, products p
      where c.id = o.customer and p.id = o.product group by 1, 2;`,
    insert: V2('new', 1),
    delete: V2('old', -1),
    update: V2('old', -1) + V2('new', 1),
  },
  V3: {
    create: `create index by_customer on orders (customer, price); create table v (customer integer primary key, price);
      insert into v select customer, max(price) from orders group by 1;`,
    insert:
      'insert into v values (new.customer, new.price) on conflict do update set price = excluded.price where excluded.price > price;',
    delete: V3('old'),
    update: V3('new'),
  },
};

export function start(view, digest) {
  const db = new Database(':memory:');
  db.exec(`create table customers (id integer primary key, region); create table products (id integer primary key, category);
    create table orders (id integer primary key, customer integer, product integer, qty, price, day)`);
  const insert = db.prepare('insert into orders values (?, ?, ?, ?, ?, ?)');
  const update = db.prepare('update orders set qty = ?, price = ? where id = ?');
  const remove = db.prepare('delete from orders where id = ?');
  const add = (o) => insert.run(o.id, o.customer, o.product, o.qty, o.price, o.day);
  return {
    load: db.transaction((data) => {
      for (const name of ['customers', 'products']) {
        const statement = db.prepare(`insert into ${name} values (?, ?)`);
        for (const row of data[name]) statement.run(Object.values(row));
      }
      data.orders.forEach(add);
      db.exec(VIEWS[view].create);
      for (const on of ['insert', 'delete', 'update'])
        db.exec(`create trigger on_${on} after ${on} on orders begin ${VIEWS[view][on]} end`);
    }),
    apply: db.transaction((changes) => {
      for (const { before, after } of changes) {
        if (!after) remove.run(before.id);
        else if (before) update.run(after.qty, after.price, after.id);
        else add(after);
      }
    }),
    bytesOutsideHeap: () => db.pragma('page_count', { simple: true }) * db.pragma('page_size', { simple: true }),
    finish() {
      for (const row of db.prepare('select * from v').raw().iterate()) if (row[3] !== 0) digest.add(1, ...row);
    },
  };
}
