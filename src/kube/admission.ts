import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import path from 'node:path';
import { sleep, type Clock } from './clock.ts';
import { messageOf, UsageError } from './errors.ts';
import { listen } from './listen.ts';
import type { Logger } from './log.ts';

export interface AdmissionRequest {
  readonly uid: string;
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  readonly namespace?: string;
  readonly name?: string;
  readonly dryRun?: boolean;
  readonly object?: unknown;
  readonly oldObject?: unknown;
}

export interface JsonPatchStep {
  readonly op: 'add' | 'replace' | 'remove';
  readonly path: string;
  readonly value?: unknown;
}

export type Verdict =
  | { allowed: true; patch?: readonly JsonPatchStep[]; warnings?: readonly string[] }
  | { allowed: false; message: string };

/** A handler that throws is a failed call, so the webhook's failure policy decides. */
export type AdmissionHandler = (request: AdmissionRequest) => Promise<Verdict>;

export interface AdmissionOptions {
  readonly address: string;
  /** Holds the two files, which may be replaced at any time. */
  readonly certDir: string;
  readonly certFile: string;
  readonly keyFile: string;
  /** By URL path. */
  readonly handlers: Readonly<Record<string, AdmissionHandler>>;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

// A review holds two objects, and the API server takes none above 3 MiB.
const maxBodyBytes = 7 * 1024 * 1024;
const certificatePollMs = 1000;

async function readBody(request: IncomingMessage): Promise<string | undefined> {
  if (Number(request.headers['content-length']) > maxBodyBytes) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += (chunk as Buffer).length;
    if (size > maxBodyBytes) return undefined;
    chunks.push(chunk as Buffer);
  }
  return Buffer.concat(chunks).toString();
}

function parseReview(body: string): AdmissionRequest | undefined {
  try {
    const { request } = JSON.parse(body) as { request?: AdmissionRequest };
    return typeof request?.uid === 'string' ? request : undefined;
  } catch {
    return undefined;
  }
}

function reviewOf(uid: string, verdict: Verdict): object {
  const detail = verdict.allowed
    ? {
        warnings: verdict.warnings,
        ...(verdict.patch?.length && {
          patchType: 'JSONPatch',
          patch: Buffer.from(JSON.stringify(verdict.patch)).toString('base64'),
        }),
      }
    : { status: { code: 403, message: verdict.message } };
  const response = { uid, allowed: verdict.allowed, ...detail };
  return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response };
}

async function answer(
  incoming: IncomingMessage,
  { handlers, log }: AdmissionOptions,
): Promise<[status: number, body: object]> {
  const route = incoming.url?.split('?')[0] ?? '';
  const handler = Object.hasOwn(handlers, route) ? handlers[route] : undefined;
  if (!handler) return [404, { message: `no webhook at ${route}` }];
  try {
    const body = await readBody(incoming);
    if (body === undefined) return [413, { message: `the limit is ${maxBodyBytes} bytes` }];
    const request = parseReview(body);
    if (!request) return [400, { message: 'the body is not an AdmissionReview' }];
    return [200, reviewOf(request.uid, await handler(request))];
  } catch (error) {
    log.warn({ route, error: messageOf(error) }, 'admission failed');
    return [500, { message: messageOf(error) }];
  }
}

/** Resolves once it listens, and serves until the signal aborts. */
export async function serveAdmission(options: AdmissionOptions): Promise<void> {
  const { certDir, certFile, keyFile, clock, log, signal } = options;
  const server = createServer((incoming, response) => {
    void answer(incoming, options).then(([status, body]) => {
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    });
  });

  let inUse = '';
  const loadCertificate = async (): Promise<void> => {
    const cert = await readFile(path.join(certDir, certFile), 'utf8');
    const key = await readFile(path.join(certDir, keyFile), 'utf8');
    if (cert + key === inUse) return;
    inUse = cert + key;
    server.setSecureContext({ cert, key });
    log.info({ certDir }, 'loaded the webhook certificate');
  };
  await loadCertificate().catch((error: unknown) => {
    throw new UsageError(
      `cannot use ${certFile} and ${keyFile} in ${certDir}: ${messageOf(error)}`,
    );
  });
  await listen(server, options.address, signal);

  void (async () => {
    while (!signal.aborted) {
      await sleep(clock, certificatePollMs, signal);
      await loadCertificate().catch((error: unknown) => {
        log.warn({ error: messageOf(error) }, 'keeping the previous webhook certificate');
      });
    }
  })();
}
