// The reasons for which a version may be missing with no gap. Each is a line of docs/guarantees.md, and no wider.

/** The group and the name to count the version under, or undefined. `read` is the first that went past it. */
export function excuseFor(version, read, eventTtl) {
  const { run, previous, kind } = read;
  const end = endBefore(version, read);

  if (!previous && (end || version.epoch !== read.epoch || run.startFrom === 'now')) {
    return ['versions', 'before the first read'];
  }
  // The sign of a restore is a head below the checkpoint, and that of a replacement is a UID that was read.
  const isOtherEpoch = read.epochs.some((epoch) => epoch !== (previous ?? read).epoch);
  const lastHead = run.from.unconfirmed?.head ?? run.from.resourceVersion ?? 0;
  if (isOtherEpoch && !read.isResync && (kind === 'watch' ? run.head : read).revision >= lastHead) {
    const wasSeen = run.identified && run.from.clusterUid && run.identified !== run.from.clusterUid;
    const isReplaced = previous?.uid !== read.uid;
    if (!wasSeen) return ['limits', `lost to an unnoticed ${isReplaced ? 'replacement' : 'restore'}`];
  }
  if (!end) return undefined;
  const isTold = kind === 'list' && read.told && isWithin(version.writtenAt, read.told);
  if (run.mode === 'list' && isTold && end.cause !== 'expired') {
    return ['versions', 'rewritten or deleted with no replay, and told'];
  }
  const wasTakenForSilence =
    kind === 'list' ? version.stalledAt < run.firstHead?.at : version.revision <= run.watchedAfter;
  if (version.stalledAt && wasTakenForSilence) return ['limits', 'came and went behind a stalled watch'];
  if (end.cause === 'expired') {
    const hidden = previous.run.clockError - read.lastRun.clockError;
    const isWithinError = read.endedAt - version.writtenAt <= eventTtl + hidden;
    return isWithinError ? ['limits', 'lost to a wrong clock'] : undefined;
  }
  return undefined;
}

/** A function's clock may be off by 30 seconds, and a run may be paused between its start and its list. */
function isWithin(time, { since }) {
  return Date.parse(since) - 30_000 <= time;
}

/** How the version ended before the read could see it. A list that lost its snapshot sees the cluster of a later time. */
function endBefore(version, read) {
  return version.ends.findLast(({ epoch, revision, at }) => {
    const isBeforeSnapshot = (epoch - read.epoch || revision - read.revision) <= 0;
    return isBeforeSnapshot || (read.hasLostSnapshot && at <= read.endedAt);
  });
}
