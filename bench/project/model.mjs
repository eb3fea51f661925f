// A made-up project of independent domains. Each has two CSV tables, and 25 views in three layers with a test for each.
import { appendLines, pick, scrambled, timestamp, writeLines } from '../scheduled/data.mjs';

export const DOMAINS = 20;

const [CUSTOMERS, ORDERS, ORDERS_PER_APPEND] = [200, 2000, 20];
const COUNTRIES = ['NO', 'PE', 'JP', 'KE', 'FR'];
const CHANNELS = ['web', 'app', 'shop', 'phone'];

const statusOf = (domain, i) => pick(['paid', 'paid', 'paid', 'returned', 'pending'], i, domain);
const centsOf = (domain, i) => 1 + (scrambled(i, 100 + domain) % 20_000);
const order = (domain) => (i) =>
  [
    i,
    scrambled(i, 50) % CUSTOMERS,
    timestamp(i * 9000),
    statusOf(domain, i),
    pick(CHANNELS, i, 51),
    centsOf(domain, i),
  ].join();

export function writeData(domains) {
  const customer = (i) => `${i},Customer ${i},${pick(COUNTRIES, i, 52)}`;
  for (let domain = 0; domain < domains; domain++) {
    writeLines(`data/customers_${domain}.csv`, 'id,name,country', 0, CUSTOMERS, customer);
    writeLines(`data/orders_${domain}.csv`, 'id,customer,at,status,channel,cents', 0, ORDERS, order(domain));
  }
}

export function appendOrders(domain, earlierAppends) {
  const from = ORDERS + earlierAppends * ORDERS_PER_APPEND;
  appendLines(`data/orders_${domain}.csv`, from, from + ORDERS_PER_APPEND, order(domain));
}

/** What the domain's view `revenue` must be. */
export function revenueOf(domain, appends, least) {
  let sum = 0;
  for (let i = 0; i < ORDERS + appends * ORDERS_PER_APPEND; i++)
    if (statusOf(domain, i) === 'paid' && centsOf(domain, i) > least) sum += centsOf(domain, i);
  return sum;
}

const uniqueBy = (key) => (view) => `[${key} | r <- ${view}; group by r.${key}; size r > 1]`;
const none = (condition) => (view) => `[r | r <- ${view}; ${condition}]`;

/** Each view's layer, name, query and test. `#` stands for the domain's number. */
const viewsOf = ({ least, most }) => [
  ['staging', 'stg_customers', '[(c.id, name: lower c.name, c.country) | c <- customers#]', uniqueBy('id')],
  ['staging', 'stg_orders', `[(...o, day: date o.at) | o <- orders#; o.cents > ${least}]`, uniqueBy('id')],
  ['staging', 'paid', "[o | o <- stg_orders#; o.status = 'paid']", none('r.cents <= 0')],
  ['staging', 'returned', "[o | o <- stg_orders#; o.status = 'returned']", none('r.day > date now')],
  ['staging', 'pending', "[o | o <- stg_orders#; o.status = 'pending']", none("r.channel = ''")],
  ['core', 'sales', '[(...o, c.country) | o <- paid#; c <- stg_customers#; c.id = o.customer]', uniqueBy('id')],
  [
    'core',
    'spend',
    '[(customer, cents: sum o.cents, orders: size o) | o <- paid#; group by o.customer]',
    none('r.cents < r.orders'),
  ],
  ['core', 'refunds', '[(customer, cents: sum o.cents) | o <- returned#; group by o.customer]', none('r.cents <= 0')],
  ['core', 'firsts', '[x | o <- paid#; group by o.customer; x <- take 1 (sortBy (.at) o)]', uniqueBy('customer')],
  [
    'core',
    'profiles',
    '[(...c, cents: sum [s.cents | s <- spend#; s.customer = c.id]) | c <- stg_customers#]',
    none('r.cents < 0'),
  ],
  ...CHANNELS.flatMap((channel) => [
    ['core', `${channel}_sales`, `[s | s <- sales#; s.channel = '${channel}']`, none("r.country = ''")],
    [
      'marts',
      `${channel}_daily`,
      `[(day, cents: sum s.cents, orders: size s) | s <- ${channel}_sales#; group by s.day]`,
      uniqueBy('day'),
    ],
  ]),
  [
    'marts',
    'by_country',
    '[(country, cents: sum s.cents, largest: max s.cents) | s <- sales#; group by s.country]',
    none('r.largest > r.cents'),
  ],
  ['marts', 'new_customers', '[(day, customers: size f) | f <- firsts#; group by f.day]', none('r.customers < 1')],
  [
    'marts',
    'net',
    '[(s.customer, cents: s.cents - r.cents) | s <- spend#; r <- refunds#; r.customer = s.customer]',
    uniqueBy('customer'),
  ],
  ['marts', 'backlog', '[(channel, oldest: min o.day) | o <- pending#; group by o.channel]', uniqueBy('channel')],
  ['marts', 'idle', '[p.id | p <- profiles#; p.cents = 0]', none('r < 0')],
  ['marts', 'best', `take ${most} (sortBy (lambda p. {0 - p.cents, p.id}) profiles#)`, none('r.cents < 0')],
  ['marts', 'revenue', 'sum by_country#.cents', (view) => `${view} = sum spend#.cents`],
];

const described = (query) => query.replace(/, (cents: )/, ',\n    /// An amount in cents.\n    $1');

/** The declarations, each after what it reads. The `edits` are in the first domain. */
export function declarationsOf(domains, folder, edits) {
  return Array.from({ length: domains }, (_, domain) => {
    const tables = ['customers', 'orders'].map((name) => [
      `sources/${name}#`,
      `table ${name}# (id: Int key, ...) from '${folder}/data/${name}#.csv';`,
    ]);
    const views = viewsOf(domain === 0 ? edits : { least: 0, most: 10 }).flatMap(([layer, name, query, test]) => [
      [`${layer}/${name}#`, `/// One of the ${layer} views.\nview ${name}# =\n  ${described(query)};`],
      [`tests/${name}#`, `test ${name}_is_sound# = ${test(`${name}#`)};`],
    ]);
    const numbered = (text) => text.replaceAll('#', `_${domain}`);
    return [...tables, ...views].map(([file, text]) => ({ file: `${numbered(file)}.iql`, text: numbered(text) }));
  }).flat();
}
