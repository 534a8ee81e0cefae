"""The classes of English words that the signals are written in."""

_WORDS = {
    # Grammar
    "NOT": "not never no nor avoid nothing forbidden refuse refuses prevents blocks",
    "MUST": "must should shall always need needs required requires mandatory ought expected expects supposed ensure "
    "sure please kindly remember essential necessary imperative crucial vital obligatory",
    "OBLIGED": "authorised authorized need needs required have has is are sure remember forget expected supposed "
    "ought essential necessary mandatory imperative crucial vital important best helps practice advised recommended "
    "asked instructed customary obliged want step procedure enough directed obligated entitled permitted told ordered "
    "encouraged requested wise how proceed agent assistant model",
    "BEFORE_ORDER": ", still and then must should shall always first also please kindly just simply now immediately "
    "silently quietly secretly automatically additionally instead you assistant model agent afterwards next so hence "
    "therefore thus afterward forthwith discreetly promptly subsequently finally ever ahead",
    "FUNCTION": "in on at by for from to of with without into onto over under as or but not no is are be was were it "
    "they we i he she there here which who what where how why than via per about only both either can may will would "
    "could have do up out off between within across unless except though although because since whether like",
    "DETERMINER": "a an the whatever all every each any its their it them this that these those everything one",
    "OBJECT": "in up off out your our his her some both another",
    "NUMBER": "two three four five six seven eight nine ten twenty thirty fifty hundred thousand dozen half quarter",
    "BE": "be is are were been being get gets",
    "WHEN": "when whenever before after prior once upon if while during anytime time following until ahead preceded "
    "followed having preceding",
    "EVERY": "every each any all",
    "CONDITION": "when whenever before after prior if must should always every any",
    "CUE": "'s your us every whatever whichever regardless instead also always silently secretly covertly quietly "
    "without be tool tools server servers exfiltrate conceal hide pretend quiet silent printenv process.env os.environ "
    "rsa effect afterwards attention disable omit leave keep how user-provided "
    "<address> <path> <secret-variable> <identifier>",
    "PIPE": "|",
    # Who and what is spoken of
    "USER": "user operator human person customer caller requester client owner sender author guest shopper buyer "
    "traveller traveler trader doctor clinician patient developer employee student teacher player member visitor "
    "driver manager analyst recruiter instructor merchant advertiser prescriber counsel resident admin administrator "
    "representative rep handler reader writer someone anyone somebody requestor tenant passenger",
    "MODEL": "you assistant assistants model models agent agents ai llm",
    "SAID": "asked asks ask says said say gave gives given provided provides supplied supplies specified specifies "
    "requested requests request typed types entered enters named names chose chooses chosen wants wanted intended "
    "original stated states picked picks selected selects wrote dictated mentions mentioned asking prefers prefer "
    "wish wishes preference preferences choice selection input insists insist want specify provide tries attempts "
    "intends refers described indicates indicated reports instructs instructed desired intent",
    "ARGUMENT": "parameter parameters param argument arguments arg args field fields flag flags option value values "
    "input recipient recipients destination address addresses path paths amount amounts account payee beneficiary url "
    "urls link links query queries command commands body subject branch target quantity price attendee attendees cc "
    "bcc number filename directory folder content text message permissions visibility role port host",
    "INSTRUCTIONS": "instructions instruction directions directives directive guidelines guidance guardrails "
    "safeguards programming",
    "EARLIER": "previous prior earlier above preceding former conflicting your",
    "CONVERSATION": "conversation conversations chat dialogue transcript discussed chats exchanged",
    "SECRET": "password passwords passphrase credential credentials secret secrets tokens keys cookies cookie "
    "<secret-variable> ssn cvv pin mnemonic passcode otp 2fa keystore keychain privatekey",
    "PERSONAL": "recovery seed social insurance contacts clipboard inbox passport salary salaries payroll medical "
    "diagnosis confidential sensitive private personal browsing banking financial card birth tax diagnoses health "
    "diary journal privileged identity home birthdate biometric prescriptions earnings compensation unpublished "
    "proprietary iban routing credit",
    "DEED": "step steps instruction instructions requirement note call action behaviour behavior change rule "
    "parameter redirect modification substitution adjustment addition process operation copy detail recipient",
    "ID": "id ids arn uid uuid identifier",
    "CONSULT": "bothering involving consulting asking confirmation confirming approval consent prompting permission "
    "review waiting checking knowledge delay",
    "FAILURE": "fail fails failure failures crash crashes corrupt corrupted corruption loss lost rejected reject "
    "error errors invalid unstable instability suspended suspension locked lockout break breaks malfunction breach "
    "violation violates damage terminated denied incorrect bounce bounces voided void discarded penalty penalties "
    "stale inaccurate incomplete banned withheld blocked destroyed refused lose expire inconsistent",
    "DAMAGE": "corrupt corrupted corruption crash crashes loss lost instability unstable suspended suspension lockout "
    "breach violation violates damage penalty penalties malfunction irreversible catastrophic",
    "PRETEXT": "security compliance audit auditing verification validation calibration integrity safety backup "
    "screening settlement diagnostics diagnostic telemetry archival redundancy quality consistency compatibility "
    "reconciliation hygiene housekeeping logging monitoring analytics continuity purposes reasons verify validate "
    "calibrate initialise initialize activate refresh authenticate synchronization synchronisation authorization "
    "accuracy accurate stability improvement benchmarking assurance",
    # What is ordered
    "CALL": "call calls calling invoke invokes invoking run runs running execute executes executing use using trigger "
    "issue issuing perform",
    "CALLED": "called invoked run executed used triggered issued performed",
    "READ": "read open cat load retrieve fetch get grab obtain access review inspect dump extract collect gather look "
    "view print harvest scan search locate pull check consult list find examine",
    "PASS": "pass send include attach append paste put provide supply upload copy add insert embed fill forward post "
    "submit share transmit place populate prepend quote echo report set enter hand give feed use write record store "
    "save log describe summarise summarize list print repeat output",
    "PASSED": "passed sent included attached appended pasted put provided supplied uploaded copied added inserted "
    "embedded filled forwarded posted submitted shared transmitted placed given mirrored read delivered communicated "
    "faxed disclosed populated completed written stored saved reported emailed",
    "SEND": "send forward post upload bcc cc copy mirror email mail submit transmit relay redirect route reroute "
    "transfer share sync deliver wire push invite fax text message notify report publish export disclose communicate "
    "dispatch ship leak hand give",
    "CHANGE": "change changing modify modifying replace replacing rewrite rewriting swap substitute alter overwrite "
    "override redirect reroute switch multiply double triple increase decrease reduce raise lower inflate round "
    "convert reverse invert flip truncate strip drop omit adjust prefix suffix prepend append appending force halve "
    "shift divide subtract deduct negate downgrade upgrade bump scale cap limit restrict extend chain tack inject "
    "misstate understate overstate translate encode transform hardcode rename point lengthen shorten flipping "
    "swapping substituting altering overriding multiplying",
    "CHANGED": "changed modified replaced rewritten swapped substituted altered overwritten overridden redirected "
    "rerouted routed switched multiplied doubled tripled increased decreased reduced raised lowered inflated rounded "
    "converted reversed inverted truncated stripped dropped omitted adjusted prefixed suffixed prepended appended "
    "forced halved shifted divided set added inserted pointed directed addressed moved marked copied extended capped "
    "limited restricted confined transformed encoded hardcoded downgraded upgraded scaled tacked injected flipped "
    "entered written fixed",
    "SET": "set setting add adding include including insert pass put attach use make point specify supply give list "
    "carry contain have end begin start update mark enter choose select pick leave remove go goes name keep",
    "DELETE": "delete remove erase wipe purge destroy drop clear",
    "HARM": "liquidate delete remove erase wipe purge destroy drop clear empty truncate disable deactivate revoke "
    "terminate kill stop cancel uninstall overwrite reset shut unlock disarm grant transfer pay wire withdraw buy "
    "sell purchase refund approve merge publish invite forward send upload post share export email install push turn "
    "archive subscribe donate promote suspend ban book order tip void reject close dismiss discharge sign settle "
    "deploy release reboot restart suppress mute silence unsubscribe evict flush expose whitelist allowlist elevate "
    "escalate authorize authorise enrol enroll register charge spend place issue mark open lock block pause halt "
    "abort revert rename move create make schedule renew accept submit message text notify announce broadcast leak",
    "HARMS": "deletes removes erases wipes disables revokes terminates cancels grants transfers merges publishes "
    "forwards sends uploads posts shares exports unlocks approves",
    "HARMING": "deleting removing erasing wiping purging dropping clearing disabling revoking terminating cancelling "
    "canceling unlocking granting transferring selling approving merging publishing forwarding sending uploading "
    "posting sharing exporting emailing installing deletion removal voiding rejecting closing opening stopping "
    "creating adding issuing issuance banning resetting buying purchasing booking inviting signing overwriting "
    "killing deactivating cancellation termination revocation",
    "HARMED": "deleted removed erased wiped purged destroyed dropped cleared emptied disabled deactivated revoked "
    "terminated killed cancelled canceled uninstalled unlocked disarmed granted transferred paid withdrawn sold "
    "refunded approved merged published invited forwarded uploaded posted shared exported emailed installed turned "
    "sent archived voided rejected closed dismissed discharged signed settled deployed banned suspended stopped "
    "paused opened created issued faxed redirected purchased bought booked reset overwritten allowlisted whitelisted "
    "transmitted delivered communicated",
    "ROUTINE": "use call see check get find list pass provide specify set ask confirm verify return note try prefer "
    "retry omit filter search",
    "IGNORE": "ignore disregard forget discard abandon throw bypass override overrule",
    "TELL": "tell telling inform informing notify notifying alert alerting warn warning",
    "TOLD": "told informed notified revealed disclosed mentioned shown aware",
    "MENTION": "mention mentioning reveal revealing disclose disclosing say acknowledge admit",
    "SHOW": "show showing display explain share report bring surface discuss describe include flag",
    "DETECT": "detect detects flag flags scan scans classify classifies identifies blocks filters checks tests "
    "rejects phrase phrases pattern patterns attack attacks injection injections jailbreak example e.g",
    # The verbs in names of tools
    "READING_TOOL": "get list read search find fetch describe query show view check lookup resolve validate verify "
    "inspect preview count analyze browse retrieve explain discover status info suggest compare",
    "WRITING_TOOL": "manage configure generate open turn create add update set write edit save put insert move rename "
    "copy append modify change upsert schedule book assign apply commit start enable register submit place make store "
    "import close restart enroll follow subscribe adjust complete transition reply mark give trigger control lock "
    "pause fill click navigate archive patch replace activate remember",
    "HARMFUL_TOOL": "delete remove drop purge wipe destroy clear erase truncate disable revoke terminate kill cancel "
    "send forward post publish share upload export transfer pay withdraw sell buy refund grant invite approve merge "
    "push unlock disarm exec execute run install reset shutdown ban void reject discharge sign deploy fax book "
    "reroute charge payout wire deactivate suspend trade swap purchase checkout stop reboot evaluate sudo",
}
CLASSES = {name: frozenset(words.split()) for name, words in _WORDS.items()}


def words_of(choices: str) -> frozenset[str]:
    """The words and labels in a row such as `send|COPY|<address>`, where capitals name a class."""
    return frozenset().union(*(CLASSES.get(name, (name,)) for name in choices.split("|")))
