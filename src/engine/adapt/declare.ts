// Builds the views of one statement, and takes their followers along. A feed is one more node above its view, so it is
// adapted as the views above are: it starts with the changes that the former feed has gathered, and then hears of the
// corrections. Subscribers thus get the difference between two definitions without either being read.

import { sameType } from '../../core/typed/join.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { descendants } from '../../core/typed/traverse.ts';
import { OwnNodes } from '../../plan/adapt/pairing.ts';
import { readByForm } from '../../plan/algebra/dependencies.ts';
import type { Adaptation, Declared } from '../adaptation.ts';
import type { Engine } from '../engine.ts';
import { eachOfView } from '../evaluator.ts';
import type { Network } from '../network.ts';
import type { Plans } from '../plans.ts';
import { ViewAdapter } from './adapter.ts';
import { Counterparts } from './counterparts.ts';
import { Departures } from './departures.ts';
import type { Stage, StagedFollower } from './follower.ts';

/** A new feed that lacks the difference between the two definitions of its view, since no recipe gave it. */
interface Gap {
  readonly former: Stage;
  readonly stage: Stage;
}

export function declareViews(
  views: readonly Declared[],
  plans: Plans,
  network: Network,
  engine: Engine,
): (Adaptation | null)[] {
  const counterparts = new Counterparts(network);
  const departures = new Departures(leavingAmong(views, engine), engine, network);
  const built: { adapter: ViewAdapter; report: Omit<Adaptation, 'read'> | null }[] = [];
  const gaps = new Set<Gap>();

  const build = (declared: Declared) => {
    const followers = followersOf(declared, engine).filter(({ isLasting }) => isLasting);
    const hasReaders = declared !== views.at(-1) || followers.length > 0;
    const adapterOf = (ownNodes: (view: ViewSchema) => OwnNodes) =>
      new ViewAdapter(declared, ownNodes, plans, network, counterparts, departures, hasReaders);
    const { view } = declared;
    const adapter = adapterOf((of) => new OwnNodes(plans.ofView(of), plans.ownNodes(plans.ofView(of), of)));
    adapter.build(() => {
      built.push({ adapter, report: adapter.report() });
      engine.addView(view);
    });
    for (const follower of followers) {
      const [{ last }, node] = [follower, plans.feedOf(view)];
      const feedAdapter = adapterOf((of) => {
        const root = of === view ? node : last.node;
        return new OwnNodes(plans.ofView(of), plans.nodesOfFeed(root), [root]);
      });
      feedAdapter.build(() => engine.addStage(follower, view, node));
      if (feedAdapter.hasFilled(node)) follower.feed.continueFrom(last.feed);
      else gaps.add({ former: last, stage: follower.last });
    }
  };
  const isReadable = ({ former }: Gap) =>
    readByForm(plans.ofView(former.view).form).every((it) => departures.isWhole(it));

  try {
    let adaptations: (Adaptation | null)[];
    try {
      views.forEach(build);
      counterparts.publish();
      adaptations = built.map(({ adapter, report }) => report && { ...report, read: adapter.rowsRead() });
      for (const gap of gaps) if (isReadable(gap) && gaps.delete(gap)) fillByReading(gap, engine);
    } finally {
      counterparts.close();
      departures.close();
    }
    // These former views have given their state away, so reading them computes them anew.
    for (const gap of gaps) fillByReading(gap, engine);
    return adaptations;
  } catch (error) {
    for (const { view } of views.slice(0, built.length).reverse()) engine.removeView(view);
    throw error;
  }
}

/** The followers of the former view that can do without it: they go on with the new one, or need not know the difference. */
function followersOf({ view, former }: Declared, engine: Engine): StagedFollower[] {
  if (!former) return [];
  const keepsType = () => sameType(former.definition.type, view.definition.type);
  return engine.followersOf(former).filter((it) => it.view === former && (!it.isLasting || keepsType()));
}

/** The former views that may give up their state, since no new view reads them or starts from them, with their feeds. */
function leavingAmong(views: readonly Declared[], engine: Engine) {
  const leaving = new Map(views.flatMap((it) => (it.former && it.replaces ? [[it.former, it]] : [])));
  for (const { view, relatives } of leaving.size > 0 ? views : []) {
    for (const relative of relatives) leaving.delete(relative);
    for (const part of descendants(view.definition)) if (part.kind === 'view') leaving.delete(part.view);
  }
  const followers = [...leaving.values()].flatMap((it) => (it.replacesFeeds ? followersOf(it, engine) : []));
  return [...leaving.keys(), ...followers.map(({ last }) => last)];
}

/** What the new feed has heard so far is a part of the difference, and is dropped. */
function fillByReading({ former, stage }: Gap, engine: Engine): void {
  const { feed } = stage;
  feed.drain();
  eachOfView(engine, former.view, (element, weight) => feed.add(element, -weight));
  eachOfView(engine, stage.view, (element, weight) => feed.add(element, weight));
  feed.continueFrom(former.feed);
}
