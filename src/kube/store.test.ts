import { beforeEach, expect, it } from 'vitest';
import { Store } from './store.ts';

const object = (name, version, value) => ({
  metadata: { name, resourceVersion: String(version) },
  value,
});

async function* pages(version, ...steps) {
  for (const step of steps) {
    if (typeof step === 'function') step();
    else yield { resourceVersion: String(version), items: step };
  }
}

let store, changes;

beforeEach(async () => {
  store = new Store({ trim: ({ value }) => value, indexes: { value: (value) => [value] } });
  await store.replace(pages(10, [object('a', 5, 'red'), object('b', 6, 'red')]));
  changes = [];
  store.onChange(({ key, after }) => changes.push([key, after]));
});

it('tells listeners only of changes to the trimmed value, and keeps its index', () => {
  store.apply({ type: 'MODIFIED', object: object('a', 11, 'red') });
  store.apply({ type: 'MODIFIED', object: object('b', 12, 'blue') });
  expect(changes).toEqual([['b', 'blue']]);
  expect(store.versionOf('a')).toBe('11');
  expect([store.keysBy('value', 'red'), store.keysBy('value', 'blue')]).toEqual([['a'], ['b']]);
  store.apply({ type: 'DELETED', object: object('a', 13, 'red') });
  expect(store.keysBy('value', 'red')).toEqual([]);
});

it('does not let a late watch event undo our own write', () => {
  store.accept(object('a', 15, 'written'));
  store.apply({ type: 'MODIFIED', object: object('a', 12, 'older') });
  expect(store.get('a')).toBe('written');
});

it('does not let a late reply revive a deleted object', () => {
  store.apply({ type: 'DELETED', object: object('a', 16, 'red') });
  store.accept(object('a', 15, 'written'));
  expect(store.get('a')).toBeUndefined();
});

it('removes nothing when a list fails halfway', async () => {
  const fail = () => {
    throw new Error('cut');
  };
  await expect(store.replace(pages(20, [object('a', 5, 'red')], fail))).rejects.toThrow('cut');
  expect(store.keys()).toEqual(['a', 'b']);
});

it('keeps a write that is newer than the list under way', async () => {
  await store.replace(
    pages(20, [], () => store.accept(object('c', 21, 'new')), [object('a', 5, 'red')]),
  );
  expect(store.keys()).toEqual(['a', 'c']);
});

it('takes older versions from a list, as after an etcd restore', async () => {
  await store.replace(pages(3, [object('a', 2, 'restored')]));
  expect(changes).toEqual([
    ['a', 'restored'],
    ['b', undefined],
  ]);
});
