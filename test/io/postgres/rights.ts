import { expect, test } from 'vitest';
import { PASSWORD } from '../../support/cluster.mjs';
import { FOLLOW, printedSql, SHOP, shopIn } from './shop.ts';

export function rightTests(cluster) {
  test('a table without a replica identity is not published, so its updates go on', async () => {
    const shop = await shopIn(cluster, `${SHOP} CREATE TABLE notes (text text); INSERT INTO notes VALUES ('a')`);
    const message = await shop.refused(`${FOLLOW} shop.notes;`);
    expect(message).toMatchSnapshot();
    expect(await shop.made()).toEqual([]);
    await shop.run(FOLLOW);
    await shop.sql(`UPDATE notes SET text = 'b'; ${printedSql(message)}`);
    await shop.agrees('shop.notes', 'SELECT * FROM notes', FOLLOW);
  });

  test('missing rights make nothing, and the printed SQL is enough', async () => {
    const shop = await shopIn(cluster, `${SHOP} CREATE ROLE reader LOGIN PASSWORD '${PASSWORD}'`);
    shop.logIn('reader');
    const messages = [await shop.refused(FOLLOW, null), await shop.refused(FOLLOW)];
    expect(messages.join('\n').replace(' WITH (publish_generated_columns = stored)', '')).toMatchSnapshot();
    expect(await shop.made()).toEqual([]);
    await shop.sql(printedSql(messages[1]));
    await shop.run(FOLLOW.replace("'SHOP_URL'", "'SHOP_URL' with (publication: 'iql')"));
    await shop.sql('UPDATE orders SET amount = 0 WHERE id < 9');
    await shop.agrees();
    await shop.run('drop sales; drop shop;');
    expect(await shop.made()).toEqual(['customers', 'orders', 'publication']);
  });

  test('rows that a policy would hide are an error', async () => {
    const shop = await shopIn(
      cluster,
      `${SHOP} CREATE ROLE guest LOGIN PASSWORD '${PASSWORD}'; GRANT SELECT ON orders, customers TO guest;
      ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON orders USING (id < 5)`,
    );
    shop.logIn('guest');
    expect(await shop.refused(FOLLOW, null)).toMatch(/row-level security.*BYPASSRLS/s);
  });

  test('an existing publication must give every change', async () => {
    const shop = await shopIn(
      cluster,
      `${SHOP} CREATE PUBLICATION "It's" FOR TABLE orders WHERE (id > 5) WITH (publish = 'insert')`,
    );
    const declare = FOLLOW.replace("'SHOP_URL'", "'SHOP_URL' with (publication: 'It''s')");
    const messages = [];
    for (let round = 0; round < 2; round++) {
      messages.push(await shop.refused(declare));
      await shop.sql(printedSql(messages.at(-1)));
    }
    expect(messages.join('\n')).toMatchSnapshot();
    await shop.run(declare);
    await shop.sql('DELETE FROM orders WHERE id = 1');
    await shop.agrees();
    await shop.sql(
      `ALTER PUBLICATION "It's" DROP TABLE orders; DELETE FROM orders WHERE id = 2; ALTER PUBLICATION "It's" ADD TABLE orders`,
    );
    await shop.agrees();
  });
}
