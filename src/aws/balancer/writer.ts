import { isDeepStrictEqual } from 'node:util';
import type { Api, Patch } from '../../kube/api.ts';
import { isNotFound } from '../../kube/errors.ts';
import { keyOf } from './objects.ts';
import type { Cached } from './objects.ts';
import type { Sources } from './sources.ts';

/** Writes to cached objects, on condition that the cache holds their newest version. */
export class Writer {
  constructor(
    private readonly api: Api,
    private readonly sources: Sources,
    private readonly signal: AbortSignal,
  ) {}

  /** `change` gets the object as it is now. Resolves with false when the object is gone. */
  async patch<T extends Cached>(
    object: T,
    change: (current: T) => Patch | undefined,
    subresource?: 'status',
  ): Promise<boolean> {
    const { store } = this.sources.sourceOf(object);
    const key = keyOf(object);
    const current = store.get(key) as T | undefined;
    if (current?.metadata.uid !== object.metadata.uid) return false;
    const patch = change(current);
    if (!patch) return true;
    try {
      const target = { ...current.metadata, resourceVersion: store.versionOf(key) };
      const written = await this.api.patch(object.resource, target, patch, {
        subresource,
        signal: this.signal,
      });
      // An object that loses its last finalizer is answered as it was, and then deleted.
      if (!written.metadata.deletionTimestamp || written.metadata.finalizers?.length)
        store.accept(written);
      return true;
    } catch (error) {
      if (isNotFound(error)) return false;
      throw error;
    }
  }

  /** Replaces those fields of the status that `change` gives, if any differs. */
  async status<T extends Cached & { status?: object }>(
    object: T,
    change: (current: T) => Record<string, unknown>,
  ): Promise<void> {
    const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
    await this.patch(
      object,
      (current) => {
        const status = change(current);
        const before = (current.status ?? {}) as Record<string, unknown>;
        const same = Object.entries(status).every(([field, value]) =>
          isDeepStrictEqual(plain(before[field]), plain(value)),
        );
        return same ? undefined : { status };
      },
      'status',
    );
  }

  async removeFinalizer(object: Cached, finalizer: string): Promise<void> {
    await this.patch(object, ({ metadata: { finalizers = [] } }) =>
      finalizers.includes(finalizer)
        ? { metadata: { finalizers: finalizers.filter((other) => other !== finalizer) } }
        : undefined,
    );
  }
}
