import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';

export interface RunOptions {
  readonly input?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

export interface Outcome {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a command to its end, whatever its exit code. */
export function attempt(command: readonly string[], options: RunOptions = {}): Promise<Outcome> {
  const [program = '', ...args] = command;
  const child = spawn(program, args, { env: { ...process.env, ...options.env }, cwd: options.cwd });
  let stdout = '';
  let stderr = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  child.stdin.on('error', () => undefined).end(options.input);
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code) => resolve({ code: code ?? 1, stdout, stderr }));
  });
}

/** Returns a command's output, and throws with its errors when it fails. */
export async function run(command: readonly string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await attempt(command, options);
  if (code !== 0) throw new Error(`${command.join(' ')} failed: ${(stderr || stdout).trim()}`);
  return stdout;
}

/** A long-running program that can be stopped and started again. Its output goes to one file. */
export class Process {
  #child?: ChildProcess;
  #exited: Promise<number | null> = Promise.resolve(null);

  constructor(
    readonly name: string,
    readonly command: readonly string[],
    private readonly logFile: string,
    private readonly env: NodeJS.ProcessEnv = {},
  ) {}

  get running(): boolean {
    return this.#child !== undefined;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Resolves with the exit code of the current run. */
  get exited(): Promise<number | null> {
    return this.#exited;
  }

  output(): string {
    return readFileSync(this.logFile, 'utf8');
  }

  launch(extraArgs: readonly string[] = []): void {
    if (this.#child) throw new Error(`${this.name} is already running`);
    const [program = '', ...args] = [...this.command, ...extraArgs];
    const log = openSync(this.logFile, 'a');
    const child = spawn(program, args, {
      env: { ...process.env, ...this.env },
      stdio: ['ignore', log, log],
      // Ctrl-C in the user's shell is not meant for it.
      detached: true,
    });
    closeSync(log);
    this.#child = child;
    this.#exited = new Promise((resolve) => {
      child.on('exit', (code) => {
        this.#child = undefined;
        resolve(code);
      });
    });
  }

  signal(name: NodeJS.Signals): void {
    this.#child?.kill(name);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.signal(signal);
    this.signal('SIGCONT');
    await this.#exited;
  }
}
