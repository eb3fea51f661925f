import type { Adaptation, Declared } from '../adaptation.ts';
import type { ViewKeeper } from '../evaluator.ts';
import type { Network } from '../network.ts';
import type { Plans } from '../plans.ts';
import { Counterparts } from './counterparts.ts';
import { ViewAdapter } from './view-adapter.ts';

/** Builds views from those that they replace, which stay as they are: undoing it all is letting go of the new ones. */
export function declareViews(
  views: readonly Declared[],
  plans: Plans,
  network: Network,
  keeper: ViewKeeper,
): (Adaptation | null)[] {
  const counterparts = new Counterparts(network);
  const built: { adapter: ViewAdapter; report: Omit<Adaptation, 'read'> | null }[] = [];
  try {
    for (const declared of views) {
      const adapter = new ViewAdapter(declared, plans, network, counterparts, declared !== views.at(-1));
      built.push({ adapter, report: adapter.build(() => keeper.addView(declared.view)) });
    }
    counterparts.publish();
  } catch (error) {
    for (const { view } of views.slice(0, built.length).reverse()) keeper.removeView(view);
    throw error;
  } finally {
    counterparts.close();
  }
  return built.map(({ adapter, report }) => report && { ...report, read: adapter.rowsRead() });
}
