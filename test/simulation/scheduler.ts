import { setImmediate } from 'node:timers/promises';

/** Virtual time. One sleeper wakes at a time, and goes as far as it can, so a seed always gives the same order. */
export class Scheduler {
  #sleepers = [];
  #error;

  constructor(now) {
    this.now = now;
  }

  sleep(ms) {
    return new Promise((wake) => {
      const at = this.now + ms;
      this.#sleepers.splice(this.#sleepers.findLastIndex((it) => it.at <= at) + 1, 0, { at, wake });
    });
  }

  spawn(task) {
    this.sleep(0)
      .then(task)
      .catch((error) => {
        this.#error ??= error;
      });
  }

  /** Runs until every task has ended, or one has thrown. */
  async drain() {
    while (this.#sleepers.length > 0) {
      const { at, wake } = this.#sleepers.shift();
      this.now = at;
      wake();
      await setImmediate();
      if (this.#error) throw this.#error;
    }
  }
}
