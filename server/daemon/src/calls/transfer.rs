//! Export and Import.

use recalld_core::{item::Kind, limits};
use recalld_engine::Placed;

use super::{Result, Service};
use crate::{
    access::Right,
    proto::{
        ExportEnd, ExportHeader, ExportRecord, ExportRequest, ExportResponse, ImportRequest, ImportResponse,
        RefusedRecord, export_record::Record,
    },
    wire::{self, read},
};

pub(super) fn export(service: &Service, request: ExportRequest) -> Result<ExportResponse> {
    let (scope, is_first) = (service.scope(request.scope)?, request.page_token.is_empty());
    // The digests can confirm a guess at a forgotten message. A key that may write can do that with Ingest already.
    let with_digests = service.caller.right >= Right::Write;
    let page = service.engine.export(&scope, &read::paging(request.page_size, request.page_token), with_digests)?;
    let user_id = scope.owner.user.to_string();
    let header = ExportHeader { version: wire::export::VERSION, user_id, digests_omitted: !with_digests };
    let records = (is_first.then_some(Record::Header(header)).into_iter())
        .chain(page.entries.into_iter().map(wire::export::record))
        .chain(page.next_token.is_empty().then_some(Record::End(ExportEnd {})));
    let records = records.map(|record| ExportRecord { record: Some(record) }).collect();
    Ok(ExportResponse { records, next_page_token: page.next_token })
}

pub(super) fn import(service: &Service, request: ImportRequest) -> Result<ImportResponse> {
    let scope = service.scope(request.scope)?;
    limits::BATCH.check("records", request.records.len())?;
    let (mut parts, mut indexes, mut response) = (Vec::new(), Vec::new(), ImportResponse::default());
    for (index, record) in (0..).zip(request.records) {
        if let Some(Record::Header(header)) = &record.record {
            wire::import::check_version(header).map_err(|invalid| invalid.within(format_args!("records[{index}]")))?;
        }
        match wire::import::record(record) {
            Ok(part) => {
                indexes.extend(part.is_some().then_some(index));
                parts.extend(part);
            }
            Err(invalid) => response.refused.push(RefusedRecord { index, message: invalid.to_string() }),
        }
    }
    for (index, placed) in indexes.into_iter().zip(service.engine.import(&scope, parts, request.dry_run)?) {
        match placed {
            Ok(Placed::Added(Kind::Memory)) => response.memories += 1,
            Ok(Placed::Added(Kind::Message)) => response.messages += 1,
            Ok(Placed::Updated) => response.updated += 1,
            Ok(Placed::Known) => response.known += 1,
            Ok(Placed::Forgotten) => response.forgotten += 1,
            Ok(Placed::Noted) => {}
            Err(invalid) => response.refused.push(RefusedRecord { index, message: invalid.to_string() }),
        }
    }
    response.refused.sort_by_key(|refused| refused.index);
    Ok(response)
}
