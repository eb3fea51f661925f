import type { Graph, GraphNode, NodeId } from '../protocol.ts';
import type { Problem, Standing, Status } from '../status-protocol.ts';
import { figure } from './words.ts';

/** What stands beside a node's name. `tone` is a class. */
export interface Badge {
  readonly text: string;
  readonly tone: 'good' | 'warning' | 'bad';
}

/** How each node stands: whether its rows are old, its tests fail, or its source or destination does. */
export class Conditions {
  private readonly causes = new Map<NodeId, Problem[]>();
  private readonly standings: ReadonlyMap<NodeId, Standing>;
  private readonly tests = new Map<NodeId, GraphNode[]>();

  constructor(
    graph: Graph | undefined,
    readonly status: Status | undefined,
    /** The server does not answer, so `status` is only the last that was known. */
    readonly isLost: boolean,
  ) {
    this.standings = new Map(status?.standings.map((standing) => [standing.node, standing]));
    for (const problem of status?.problems ?? [])
      for (const id of problem.old) this.causes.set(id, [...this.problemsOf(id), problem]);
    const tests = new Map(graph?.nodes.filter(({ kind }) => kind === 'test').map((test) => [test.id, test]));
    for (const { from, to } of graph?.edges ?? []) {
      const test = tests.get(to);
      if (test) this.tests.set(from, [...this.testsOf(from), test]);
    }
  }

  get isAnyOld(): boolean {
    return this.isLost || this.causes.size > 0;
  }

  isOld(id: NodeId): boolean {
    return this.isLost || this.causes.has(id);
  }

  /** Those that make it old. */
  problemsOf(id: NodeId): readonly Problem[] {
    return this.causes.get(id) ?? [];
  }

  standingOf(id: NodeId): Standing | undefined {
    return this.standings.get(id);
  }

  /** The tests that read it. */
  testsOf(id: NodeId): readonly GraphNode[] {
    return this.tests.get(id) ?? [];
  }

  badgesOf(node: GraphNode): Badge[] {
    const isOld = this.isOld(node.id);
    const state = this.standingOf(node.id)?.state;
    const failing = this.testsOf(node.id).filter(({ failures }) => failures).length;
    const badges: Badge[] = isOld ? [{ text: 'old', tone: 'warning' }] : [];
    if (!this.isLost && state === 'failing') badges.push({ text: state, tone: 'bad' });
    if (!isOld && state === 'behind') badges.push({ text: state, tone: 'warning' });
    if (node.failures !== undefined) badges.push(verdictOf(node, isOld));
    if (failing > 0) badges.push({ text: failing === 1 ? 'test fails' : `${figure(failing)} tests fail`, tone: 'bad' });
    return badges;
  }
}

/** A pass on old rows is no good news. */
export function verdictOf({ failures }: GraphNode, isOld: boolean): Badge {
  if (failures) return { text: failures === 1 ? 'fails' : `${figure(failures)} fail`, tone: 'bad' };
  if (failures === undefined) return { text: 'unknown', tone: 'warning' };
  return isOld ? { text: 'passed', tone: 'warning' } : { text: 'passes', tone: 'good' };
}
