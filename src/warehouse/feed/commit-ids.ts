// A commit's id is about the time at which it was made, in microseconds. A count would recur in other warehouses, and in
// one that was restored from a backup, and a reader could then go on from rows that it never had.

/** An even id is stored with its commit. An odd one names a state that only this process has had. */
export type CommitId = number;

let latest = 0;

export const newStoredId = (after: CommitId): CommitId => newId(after, 0);

export const newLocalId = (after: CommitId): CommitId => newId(after, 1);

function newId(after: CommitId, parity: number): CommitId {
  const least = Math.max(latest + 1, after + 1, Date.now() * 1000 + Math.floor(Math.random() * 1000));
  latest = least % 2 === parity ? least : least + 1;
  return latest;
}
