import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import type { LabCluster } from '../../lab/cluster/cluster.ts';
import { createWebhookEndpoint } from '../../lab/cluster/fairlead.ts';
import { serveAdmission } from '../../src/kube/admission.ts';
import { systemClock } from '../../src/kube/clock.ts';
import { createLogger } from '../../src/kube/log.ts';
import { addressPools } from '../../src/metal/ledger/schema.ts';

export function describeLimits(cluster: () => LabCluster) {
  it('a pool may have 4,096 entries, and one more is refused', async () => {
    const create = (length) => {
      const addresses = Array.from(
        { length },
        (_, index) => `10.${index >> 8}.${index & 255}.0/25`,
      );
      return cluster().api.create(addressPools, {
        metadata: { name: `of-${length}` },
        spec: { addresses },
      });
    };
    expect((await create(4096)).spec.addresses).toHaveLength(4096);
    await expect(create(4097)).rejects.toThrow(/spec.addresses.*at most 4096/);
  });

  it('an admission review may have 7 MiB, and a larger one is refused before it ends', async () => {
    const limit = 7 * 2 ** 20;
    const { certDir, port } = await createWebhookEndpoint(cluster());
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    await serveAdmission({
      address: `127.0.0.1:${port}`,
      certDir,
      certFile: 'tls.crt',
      keyFile: 'tls.key',
      handlers: { '/': async () => ({ allowed: true }) },
      clock: systemClock,
      log: createLogger('silent'),
      signal: stop.signal,
    });
    const review = (size) => '{"request":{"uid":"1"}}'.padEnd(size);
    const send = async (write, headers = {}) => {
      const ca = readFileSync(`${certDir}/tls.crt`);
      const outgoing = request({
        host: '127.0.0.1',
        port,
        method: 'POST',
        ca,
        headers,
        agent: false,
      });
      write(outgoing.on('error', () => undefined));
      const [response] = await once(outgoing, 'response');
      return [response.statusCode, await json(response).finally(() => outgoing.destroy())];
    };

    const refusal = [413, { message: `the limit is ${limit} bytes` }];
    expect(await send((out) => out.end(review(limit)))).toMatchObject([
      200,
      { response: { allowed: true } },
    ]);
    expect(await send((out) => out.flushHeaders(), { 'content-length': limit + 1 })).toEqual(
      refusal,
    );
    expect(await send((out) => out.write(review(limit + 1)))).toEqual(refusal);
  });
}
