//! The way into this crate: bytes in, batches out.

use std::io::Read;
use std::sync::Arc;

use hexprof_model::{Batch, RunInfo, Warning};
use regex::bytes::Regex;

use crate::assemble::Assembler;
use crate::chunk::Chunker;
use crate::pipeline::Pipeline;
use crate::rewrap::Rewrapper;
use crate::{ReadError, decode};

/// How a [`Reader`] reads. The default suits a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Hands each batch over as soon as its last line is there. Without it, a slow pipe is read in
    /// large pieces, and the result cannot depend on how the bytes arrive.
    pub live: bool,
    /// A line other than a profile line that matches one becomes a `Marker::Watched` of the next batch.
    pub watched: Vec<Regex>,
    /// All cores by default. The result is the same with any number.
    pub threads: Option<usize>,
}

/// The batches of a log, in memory that does not grow with its length. It ends after an error.
pub struct Reader {
    pipeline: Option<Pipeline>,
    rewrapper: Rewrapper,
    assembler: Assembler,
}

impl Reader {
    /// Reads with the default options.
    pub fn new(source: impl Read + Send + 'static) -> Result<Self, ReadError> {
        Self::with_options(source, ReadOptions::default())
    }

    /// Waits for the first few bytes, which tell the encoding.
    pub fn with_options(source: impl Read + Send + 'static, options: ReadOptions) -> Result<Self, ReadError> {
        Ok(Self {
            pipeline: Some(Pipeline::new(Chunker::new(decode(source)?, options.live), options.threads)),
            rewrapper: Rewrapper::default(),
            assembler: Assembler::new(options.watched),
        })
    }

    /// What has been found wrong so far.
    pub fn warnings(&self) -> Vec<Warning> {
        self.assembler.warnings()
    }

    /// What the log has said so far of each run; never empty. A program prints its summary after its last
    /// batch, so that is here and not in `Batch::run`.
    pub fn runs(&self) -> Vec<Arc<RunInfo>> {
        self.assembler.runs()
    }
}

impl Iterator for Reader {
    type Item = Result<Batch, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(batch) = self.assembler.take_batch() {
                return Some(Ok(batch));
            }
            let pipeline = self.pipeline.as_mut()?;
            let Some(mut scanned) = pipeline.next() else {
                self.pipeline = None;
                self.assembler.finish();
                continue;
            };
            self.rewrapper.repair(&mut scanned);
            if let Err(error) = self.assembler.read_chunk(&mut scanned) {
                self.pipeline = None;
                return Some(Err(error));
            }
            pipeline.recycle(scanned);
        }
    }
}
