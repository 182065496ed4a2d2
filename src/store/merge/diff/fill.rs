//! Casts a table's mapped rows and writes them to their destination.

use std::sync::mpsc;
use std::thread;

use roaring::RoaringTreemap;

use super::casting::{CastPage, PageCaster};
use super::shortcuts::{WorkBatch, WorkRowSink};
use super::work_rows::{FillInputs, WorkRows};
use crate::error::{Error, Result};
use crate::rows::{Elements, InputPage, MissPolicy, Reader};
use crate::shape::map::row::LOAD_ID;
use crate::sql::db::Db;
use crate::store::ledger::watermarks::NewMarks;
use crate::store::merge::change_set::DeliveredExtent;
use crate::store::merge::job::Job;
use crate::store::merge::retries::RetryNotes;
use crate::store::merge::target::Target;
use crate::value::Rows;
use crate::workers::{Worker, with_workers};

const BATCH_BYTES: usize = 1 << 20;
/// With fewer mapped rows, a thread costs more than it saves.
const MIN_ROWS_FOR_THREADS: u64 = 10_000;
/// More workers would only wait for the thread that consumes their pages.
const MAX_CASTERS: usize = 4;

/// What is known of a table's rows once they have all been read.
pub struct FillResult {
    pub extent: DeliveredExtent,
    pub may_have_duplicates: bool,
    pub marks: NewMarks,
    /// For each input.
    pub elements: Vec<Elements>,
    pub retry_notes: RetryNotes,
    /// In a retry of a table with a version, the numbers of the work rows that a later file has superseded.
    pub overtaken: RoaringTreemap,
    /// How many rows were found to be unchanged with no work row.
    pub repeated: u64,
    /// In a group: how many rows equal a row of an earlier load, and the load before which the group must end.
    pub repeats: u64,
    pub conflict: Option<i64>,
}

pub fn fill<'a, 'p>(
    db: &mut Db,
    job: &'p Job<'a>,
    filling: FillInputs<'a, 'p>,
    destination: &mut WorkRowSink<'_>,
) -> Result<FillResult> {
    let FillInputs { target, outcomes, .. } = filling;
    let mut rows = WorkRows::new(db, job, filling, destination)?;
    let plan = target.plan;
    let new_readers = || -> Result<Vec<Reader<'_>>> {
        let inputs = plan.inputs.iter().enumerate().take_while(|(_, input)| !input.is_delete);
        inputs.map(|(index, input)| Reader::of_rows(input, index, outcomes, MissPolicy::Handled)).collect()
    };
    let mut readers = new_readers()?;
    if plan.lookups().next().is_none() && job.delivery.max_rows(plan)? >= MIN_ROWS_FOR_THREADS {
        add_rows_on_threads(db, job, target, &new_readers, &mut rows, destination)?;
    } else {
        for next in pages(job, &readers)? {
            let (input, mapped) = next?;
            let page = look_up(db, job, &mut readers[input], mapped, &rows)?;
            rows.add_rows(&readers[input], &page, None)?;
            drop(page);
            write_if_full(db, &mut rows, destination)?;
        }
    }
    if plan.deletes_in_scope() && plan.scope().is_empty() {
        rows.add_whole_table()?;
    }
    for (input, stream) in plan.inputs.iter().filter_map(|input| Some((input, input.scopes.as_ref()?))) {
        let mut reader = Reader::of_columns(input, stream, &input.scope_stream_columns, outcomes, MissPolicy::Handled)?;
        for mapped in job.delivery.rows.of(stream)?.rows.pages() {
            let page = look_up(db, job, &mut reader, mapped?, &rows)?;
            rows.add_scopes(&reader, &page)?;
            write_if_full(db, &mut rows, destination)?;
        }
        readers.push(reader);
    }
    destination.write(db, rows.take())?;
    rows.faults.note_checked(target.index);

    let merged = &mut *rows.merged;
    readers.iter().for_each(|reader| merged.count_lookup_rows(reader));
    for (&load_id, &repeats) in rows.repeats.iter().flat_map(|repeats| &repeats.counts) {
        merged.counts_of_load(load_id, &plan.name).unchanged += repeats;
    }
    for (&load_id, &counts) in destination.by_load.iter().flatten() {
        *merged.counts_of_load(load_id, &plan.name) += counts;
    }
    let WorkRows { scopes, tracker, duplicates, repeats, conflict, elements, count, repeated, overtaken, .. } = rows;
    Ok(FillResult {
        may_have_duplicates: duplicates.may_remain(),
        marks: scopes.risen_marks()?,
        retry_notes: tracker.finish(job.converter, &scopes.windows)?,
        extent: DeliveredExtent {
            rows: count,
            lowest: scopes.lowest,
            null_patterns: scopes.null_patterns,
            has_unlisted_scopes: scopes.has_unlisted,
        },
        elements,
        overtaken,
        repeated,
        repeats: repeats.map_or(0, |repeats| repeats.counts.values().sum()),
        conflict,
    })
}

fn look_up(
    db: &mut Db,
    job: &Job<'_>,
    reader: &mut Reader<'_>,
    mapped: Rows,
    rows: &WorkRows<'_, '_>,
) -> Result<InputPage> {
    let page = reader.page(mapped)?;
    job.look_up(db, reader, &page, |row| !rows.has_given_up() && rows.delivers(row))?;
    Ok(page)
}

fn write_if_full(db: &mut Db, rows: &mut WorkRows<'_, '_>, destination: &mut WorkRowSink<'_>) -> Result<()> {
    if rows.pending_bytes() >= BATCH_BYTES { destination.write(db, rows.take()) } else { Ok(()) }
}

struct PageToCast {
    input: usize,
    mapped: Rows,
    /// How many rows of the input come before the page.
    offset: u64,
}

struct PageWithCasts {
    input: usize,
    page: InputPage,
    cast: CastPage,
}

/// For a table with no lookups: workers cast pages, one thread collects them into batches, and this thread writes the
/// batches.
fn add_rows_on_threads<'a, 'r>(
    db: &mut Db,
    job: &Job<'a>,
    target: &Target<'a>,
    new_readers: &(dyn Fn() -> Result<Vec<Reader<'r>>> + Sync),
    rows: &mut WorkRows<'a, '_>,
    destination: &mut WorkRowSink<'_>,
) -> Result<()> {
    let (sender, batches) = mpsc::sync_channel::<WorkBatch>(1);
    let checksummer = &rows.checksummer.fork();
    let new_worker = &|| -> Worker<'_, PageToCast, Result<PageWithCasts>> {
        let mut caster = PageCaster { builder: job.row_builder(target.plan), checksummer: checksummer.fork() };
        let mut readers = None;
        Box::new(move |PageToCast { input, mapped, offset }| {
            let readers = match &mut readers {
                Some(readers) => readers,
                none => none.insert(new_readers()?),
            };
            let page = readers[input].page_at(mapped, offset)?;
            caster.cast(job, &readers[input], &page).map(|cast| PageWithCasts { input, page, cast })
        })
    };
    let produce = move || -> Result<()> {
        let readers = new_readers()?;
        let mut offsets = vec![0; readers.len()];
        let placed = pages(job, &readers)?.map(|next| {
            let (input, mapped) = next?;
            let offset = offsets[input];
            offsets[input] += mapped.len() as u64;
            Ok(PageToCast { input, mapped, offset })
        });
        let add = |done: Result<PageWithCasts>| {
            let PageWithCasts { input, page, cast } = done?;
            rows.add_rows(&readers[input], &page, Some(&cast))?;
            // Free the page before waiting for the writer.
            drop((page, cast));
            if rows.pending_bytes() < BATCH_BYTES {
                return Ok(());
            }
            // The writer has failed, and its own error says why.
            sender.send(rows.take()).map_err(|_| Error::Database("the merge was stopped".to_owned()))
        };
        with_workers(job.threads.count.min(MAX_CASTERS), new_worker, |workers| workers.map(placed, add))
    };
    thread::scope(|scope| {
        let producer = thread::Builder::new().spawn_scoped(scope, produce).map_err(Error::thread)?;
        let written = batches.into_iter().try_for_each(|batch| destination.write(db, batch));
        written.and(producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

type InputPages<'a> = Box<dyn Iterator<Item = Result<(usize, Rows)>> + 'a>;

/// The mapped rows, each page with the index of its input: load by load, and within a load input by input.
fn pages<'a>(job: &Job<'a>, readers: &[Reader<'_>]) -> Result<InputPages<'a>> {
    let spools = readers.iter().map(|reader| job.delivery.rows.of(reader.stream()).map(|stream| &stream.rows));
    let spools: Vec<_> = spools.collect::<Result<_>>()?;
    if spools.len() == 1 || !job.delivery.is_group() {
        let inputs = spools.into_iter().enumerate();
        return Ok(Box::new(inputs.flat_map(|(input, rows)| rows.pages().map(move |page| Ok((input, page?))))));
    }
    let mut inputs: Vec<_> = spools.into_iter().map(|rows| rows.pages().flat_map(split_by_load).peekable()).collect();
    Ok(Box::new(std::iter::from_fn(move || {
        // An error sorts first, as `None`.
        let load_of = |page: &Result<Rows>| page.as_ref().ok()?.first()?.get(LOAD_ID).as_integer();
        let (_, input) =
            inputs.iter_mut().zip(0..).filter_map(|(pages, input)| Some((load_of(pages.peek()?), input))).min()?;
        Some(inputs[input].next()?.map(|page| (input, page)))
    })))
}

fn split_by_load(page: Result<Rows>) -> Vec<Result<Rows>> {
    let Ok(page) = page else { return vec![page] };
    let mut runs: Vec<Rows> = Vec::new();
    for row in page.iter() {
        match runs.last_mut().filter(|run| run.row(0).get(LOAD_ID) == row.get(LOAD_ID)) {
            Some(run) => run.push_copy(row),
            None => {
                let mut run = Rows::new(page.width());
                run.push_copy(row);
                runs.push(run);
            }
        }
    }
    runs.into_iter().map(Ok).collect()
}
