import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseWatchStream } from './watch-stream.ts';

const events = fc.array(
  fc.record(
    {
      type: fc.constantFrom('ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'),
      object: fc
        .oneof(fc.string({ unit: 'binary' }), fc.constant('a\nb\u2028"}\n'))
        .map((note) => ({ note })),
    },
    { noNullPrototype: true },
  ),
);
const cuts = fc.array(fc.nat());
const textOf = (list, end = '\n') => list.map((each) => JSON.stringify(each) + end).join('');

async function* chunksOf(text: string, at: number[]) {
  const ends = [...at.map((each) => each % (text.length + 1)).sort((a, b) => a - b), text.length];
  for (const [index, end] of ends.entries()) yield text.slice(ends[index - 1] ?? 0, end);
}

async function read(text: string, at: number[], into = []) {
  for await (const event of parseWatchStream(chunksOf(text, at))) into.push(event);
  return into;
}

it('reads the same events wherever the chunks end', () =>
  fc.assert(
    fc.asyncProperty(events, cuts, fc.constantFrom('\n', '\r\n', '\n\n'), async (sent, at, end) => {
      expect(await read(textOf(sent, end), at)).toEqual(sent);
    }),
  ));

it('gives only the whole events of a stream that breaks off', () =>
  fc.assert(
    fc.asyncProperty(events, cuts, fc.nat(), async (sent, at, length) => {
      const text = textOf(sent).slice(0, length % (textOf(sent).length + 1));
      expect(await read(text, at)).toEqual(sent.slice(0, text.split('\n').length - 1));
    }),
  ));

it('gives what came before an error, and nothing after it', () =>
  fc.assert(
    fc.asyncProperty(events, events, cuts, async (before, after, at) => {
      const seen = [];
      const text = textOf([...before, { type: 'ERROR', object: { code: 410 } }, ...after]);
      await expect(read(text, at, seen)).rejects.toMatchObject({ status: 410 });
      expect(seen).toEqual(before);
    }),
  ));
