//! CONV_2D on HMX.
//!
//! A *row tile* is 32 output channels, and a *pixel tile* is 32 output positions. Every path keeps the
//! weights of `rb` row tiles in VTCM and streams the pixels past them in chunks of `ct` tiles.

mod bounds;
mod buffers;
mod line;
mod pipeline;
pub(crate) mod reference;
mod ring;
mod tiled;
mod tiled_steps;
mod weights;
mod window;
mod window_steps;

#[cfg(test)]
mod tests;

use hexprof_executor::{DdrTensor, Machine};

use crate::data::values;
use crate::error::require;
use crate::geometry::{Geometry, PLAIN, is_in};
use crate::kernel::{OpKernels, PRODUCT_MAX_NMSE};
use crate::pruner::{Bounds, Tilings};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, RunError};
use bounds::ConvBounds;
use tiled::Tiled;
use tiled_steps::TiledSteps;
use window::Window;
use window_steps::WindowSteps;

const WINDOW: &str = "window";
const FOLDED: &str = "folded";
pub(crate) const TILED: &str = "tiled";

pub(crate) struct Conv2d;

impl OpKernels for Conv2d {
    fn paths(&self) -> &'static [&'static str] {
        &[WINDOW, FOLDED, TILED]
    }

    fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        let geometry = Geometry::of(op)?;
        require(is_in(PLAIN, op.output()), || "the output must be contiguous".to_owned())?;
        let window = |folded| Window::new(geometry, folded);
        let tiled = || Tiled::new(geometry, options.planner);
        match options.settings.path_among(self.paths()) {
            Some(TILED) => tiled()?.plan(op, options),
            Some(path) => window(path == FOLDED)?.plan(op, options),
            None => match (window(window::folds(&geometry)), tiled()) {
                (Ok(window), Ok(tiled)) if !window.can_fit(options) => {
                    // The planner's own window does not fit, but a stated one may.
                    let is_of_window =
                        ["sb", "st", "cs"].iter().any(|key| options.settings.get(key).is_some());
                    match (window.plan(op, options), tiled.plan(op, options)) {
                        (Ok(stated), tiled) if is_of_window || tiled.is_err() => Ok(stated),
                        (_, tiled) => tiled,
                    }
                }
                (Ok(window), _) => window.plan(op, options),
                (Err(_), tiled) => tiled?.plan(op, options),
            },
        }
    }

    fn knobs(&self, op: &OpSpec, plan: &Plan, options: &PlanOptions) -> Vec<Knob> {
        let knobs = Geometry::of(op).and_then(|geometry| match plan.path {
            TILED => Ok(Tiled::new(geometry, plan.planner)?.knobs(options)),
            path => Ok(Window::new(geometry, path == FOLDED)?.knobs(options)),
        });
        knobs.unwrap_or_default()
    }

    fn bounds<'a>(&self, tilings: &Tilings<'a>) -> Result<Box<dyn Bounds + 'a>, RunError> {
        let geometry = Geometry::of(tilings.op)?;
        Ok(match tilings.path {
            TILED => Box::new(ConvBounds::new(Tiled::new(geometry, tilings.options.planner)?, tilings)),
            path => Box::new(ConvBounds::new(Window::new(geometry, path == FOLDED)?, tilings)),
        })
    }

    fn run(&self, op: &OpSpec, plan: &Plan, machine: &mut Machine) -> Result<(), RunError> {
        let geometry = Geometry::of(op)?;
        let options = plan.options();
        if plan.path == TILED {
            let shape = Tiled::new(geometry, plan.planner)?;
            pipeline::run(&TiledSteps { shape, tiling: shape.tiling(&options)? }, machine)?;
        } else {
            let shape = Window::new(geometry, plan.path == FOLDED)?;
            pipeline::run(&WindowSteps { shape, tiling: shape.tiling(&options)? }, machine)?;
        }
        Ok(())
    }

    fn reference(&self, op: &OpSpec, inputs: &[DdrTensor]) -> Vec<f32> {
        reference::convolve(op, &values(&inputs[0]), &values(&inputs[1]))
    }

    fn threshold(&self, _: &OpSpec) -> f64 {
        PRODUCT_MAX_NMSE
    }
}
