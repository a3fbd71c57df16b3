// Prints the registers that LLVM's description of an instruction says it writes and reads.
// Usage: operands GPU, with one instruction's bytes in hexadecimal on each line of stdin.
// Each line of output is "TEXT | WRITTEN... | READ...", or empty if LLVM refuses the bytes.

#include <iostream>
#include <memory>
#include <string>

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

int main(int count, char **arguments) {
    if (count != 2) {
        return 2;
    }
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    const Triple triple("amdgcn-amd-amdhsa");
    std::string error;
    const Target *target = TargetRegistry::lookupTarget(triple, error);
    const std::unique_ptr<MCRegisterInfo> registers(target->createMCRegInfo(triple));
    const std::unique_ptr<MCAsmInfo> syntax(target->createMCAsmInfo(*registers, triple, {}));
    const std::unique_ptr<MCSubtargetInfo> gpu(
        target->createMCSubtargetInfo(triple, arguments[1], ""));
    const std::unique_ptr<MCInstrInfo> opcodes(target->createMCInstrInfo());
    MCContext context(triple, syntax.get(), registers.get(), gpu.get());
    const std::unique_ptr<MCDisassembler> decoder(target->createMCDisassembler(*gpu, context));
    const std::unique_ptr<MCInstPrinter> printer(
        target->createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers));

    for (std::string line; std::getline(std::cin, line); outs() << '\n') {
        const std::string bytes = fromHex(line);
        MCInst instruction;
        uint64_t size = 0;
        if (decoder->getInstruction(instruction, size, arrayRefFromStringRef(bytes), 0, nulls()) !=
            MCDisassembler::Success) {
            continue;
        }
        printer->printInst(&instruction, 0, "", *gpu, outs());
        const MCInstrDesc &description = opcodes->get(instruction.getOpcode());
        for (const bool written : {true, false}) {
            outs() << " |";
            for (unsigned index = 0; index < instruction.getNumOperands(); ++index) {
                const MCOperand &operand = instruction.getOperand(index);
                if (operand.isReg() && (index < description.getNumDefs()) == written) {
                    outs() << ' ' << registers->getName(operand.getReg());
                }
            }
            for (const MCPhysReg implicit :
                 written ? description.implicit_defs() : description.implicit_uses()) {
                outs() << ' ' << registers->getName(implicit);
            }
        }
    }
}
