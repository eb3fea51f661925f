// What a stored warehouse has made at the source: it is made late, and removed as soon as no commit needs it.
import type { Source } from '../../../core/schema.ts';
import { Failure } from '../../../runtime/failure.ts';
import { showLocation } from '../../location.ts';
import type { LogOptions } from '../log.ts';
import type { Binding } from './binding.ts';
import { Connection } from './connection.ts';
import type { SlotPosition } from './position.ts';
import { narrow, type Publication, publish } from './publication.ts';
import { copySlot, dropSlot, familyFor, familyOf, isHeir, slotName, slotsOf, type TemporarySlot } from './slots.ts';

export class Estate {
  readonly family: string;
  readonly publication: string;
  /** The slots that this run has begun, by the names that they will have. Until the commit, a crash leaves none. */
  readonly founded = new Map<string, TemporarySlot>();
  /** Positions whose slots this run has given up. */
  private abandoned: SlotPosition[] = [];
  private made: string | null = null;
  /** The tables that were published before this run added any; null if there was no publication. */
  private published: readonly number[] | null | undefined;
  /** The slot and tables for which everything else was last removed. */
  private tidied = '';
  private connection: Connection | null = null;

  constructor(
    private readonly source: Source,
    private readonly options: LogOptions,
  ) {
    this.family = familyFor(source, options.owner);
    this.publication = source.options.publication ?? this.family;
  }

  /** The connection for everything but rows. */
  async control(): Promise<Connection> {
    if (this.connection?.isLost) await this.close();
    this.connection ??= await Connection.open(this.source);
    return this.connection;
  }

  async publish(found: Publication | null, bindings: readonly Binding[]): Promise<void> {
    if (this.publication !== this.family) return;
    if (this.published === undefined) this.published = found?.members.map(({ oid }) => oid) ?? null;
    await publish(
      await this.control(),
      this.family,
      found,
      bindings.map(({ relation }) => relation),
    );
  }

  /** Gives the name under which the slot will be kept. */
  found(temporary: TemporarySlot, former: SlotPosition | null): string {
    const name = slotName(this.family, temporary.lsn);
    this.founded.set(name, temporary);
    if (former) this.abandoned.push(former);
    return name;
  }

  /** A run that died while committing may have left a slot that is younger than the stored one. */
  async dropYoungerThan(slot: string): Promise<void> {
    if (!this.founded.has(slot)) await this.dropSlots(this.family, (name) => name > slot);
  }

  async keep(slot: string): Promise<void> {
    const temporary = this.founded.get(slot);
    if (!temporary) return;
    this.made = slot;
    await copySlot(await this.control(), temporary.name, slot);
  }

  /** `oids` are the tables that follow the source now, or null if none does. */
  async commit(position: SlotPosition, oids: readonly number[] | null): Promise<void> {
    const { made, abandoned, published } = this;
    await this.endRun();
    if (made) {
      const cost = 'which holds back its log until iql has read it; `drop` removes it';
      this.options.report(`made the replication slot ${made} in ${showLocation(this.source)}, ${cost}`);
    }
    const state = JSON.stringify([position.slot, oids]);
    if (state === this.tidied && published === undefined) return;
    await this.tidy(position, oids, abandoned).catch((error) => {
      if (oids) throw error;
      const message = `the replication slot ${position.slot} may be left, and would hold back the log for ever: ${error.message}`;
      throw new Failure(error.code, message, `run there: ${removal(position.slot)}`);
    });
    this.tidied = state;
  }

  async rollBack(): Promise<void> {
    const { made, published, family } = this;
    await this.endRun();
    try {
      if (made) await dropSlot(await this.control(), made);
      if (published !== undefined) await narrow(await this.control(), family, published);
    } catch (error) {
      const left = made ? `the replication slot ${made}` : `the publication ${family}`;
      this.options.report(`${left} may be left until the next load: ${(error as Error).message}`);
    }
  }

  async close(): Promise<void> {
    const { connection } = this;
    this.connection = null;
    await connection?.close();
  }

  async endRun(): Promise<void> {
    const temporaries = [...this.founded.values()];
    this.founded.clear();
    this.abandoned = [];
    this.made = null;
    this.published = undefined;
    for (const { connection } of temporaries) await connection.close();
  }

  private async tidy(
    position: SlotPosition,
    oids: readonly number[] | null,
    abandoned: readonly SlotPosition[],
  ): Promise<void> {
    const { family } = this;
    const isOver = oids === null;
    if (isOver || familyOf(position.slot) === family) {
      await this.dropSlots(family, (name) => isOver || name < position.slot);
      await narrow(await this.control(), family, oids);
    }
    for (const former of isOver ? [...abandoned, position] : abandoned) await this.release(former);
  }

  /** Of a warehouse that has been moved, what it made under its old name. A copy leaves the original's alone. */
  private async release({ slot, owner }: SlotPosition): Promise<void> {
    const family = familyOf(slot);
    if (family === this.family) return;
    if (isHeir(this.options.owner, owner)) {
      await this.dropSlots(family, () => true);
      await narrow(await this.control(), family, null);
      return;
    }
    this.options.report(
      `left the replication slot ${slot} to the warehouse that made it; if that is gone, run: ${removal(slot)}`,
    );
  }

  private async dropSlots(family: string, isUnused: (name: string) => boolean): Promise<void> {
    const control = await this.control();
    for (const { name } of await slotsOf(control, family)) {
      if (!isUnused(name)) continue;
      await dropSlot(control, name);
      this.options.report(`removed the replication slot ${name} from ${showLocation(this.source)}`);
    }
  }
}

function removal(slot: string): string {
  return `SELECT pg_drop_replication_slot('${slot}'); DROP PUBLICATION IF EXISTS ${familyOf(slot)};`;
}
