import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sdkEnvironment } from './server.ts';

export interface Moto {
  env: Record<string, string>;
  /** Settings for an SDK client that arranges and inspects moto's state. */
  clientConfig: {
    endpoint: string;
    region: string;
    credentials: { accessKeyId: string; secretAccessKey: string };
  };
  close(): Promise<void>;
}

/** Starts moto, an AWS emulator that owes nothing to this project, on a free loopback port. */
export async function startMoto(): Promise<Moto> {
  const region = 'us-west-2';
  const child = spawn('moto_server', ['-H', '127.0.0.1', '-p', '0'], {
    stdio: ['ignore', 'ignore', 'pipe'],
    // Its catalogue of machine images takes seconds to load.
    env: { ...process.env, MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' },
  });
  const endpoint = await new Promise<string>((resolve, reject) => {
    let output = '';
    child.stderr.on('data', (chunk: Buffer) => {
      output = (output + chunk.toString()).slice(-4000);
      const url = /Running on (http:\/\/127\.0\.0\.1:\d+)/.exec(output)?.[1];
      if (url) resolve(url);
    });
    child.on('error', (cause) =>
      reject(new Error('cannot run moto_server: install moto', { cause })),
    );
    child.on('exit', () => reject(new Error(`moto_server ended early:\n${output}`)));
  });
  return {
    env: sdkEnvironment(endpoint, region, 'lab'),
    clientConfig: { endpoint, region, credentials: { accessKeyId: 'lab', secretAccessKey: 'lab' } },
    async close() {
      if (child.kill('SIGKILL')) await once(child, 'exit');
    },
  };
}
