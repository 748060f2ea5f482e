"""A model of Gowin's semi-dual-port block RAM, because Yosys's has no behaviour.

Port A writes and port B reads, on one clock. A read that meets a write to the same word gives X.
"""

_ROWS = [f"INIT_RAM_{row:02X}" for row in range(64)]


def _model(name, byte):
    return f"""
module {name}(
    input CLKA, CEA, CLKB, CEB, OCE, RESETA, RESETB, input [13:0] ADA, ADB, input [2:0] BLKSELA, BLKSELB,
    input [{4 * byte - 1}:0] DI, output reg [{4 * byte - 1}:0] DO);
  parameter BIT_WIDTH_0 = {4 * byte}, BIT_WIDTH_1 = {4 * byte}, READ_MODE = 0, RESET_MODE = "SYNC";
  parameter BLK_SEL_0 = 0, BLK_SEL_1 = 0;
  parameter [{32 * byte - 1}:0] {", ".join(f"{row} = 0" for row in _ROWS)};

  // An address counts bits as if bytes had eight.
  function integer first_bit(input [13:0] address, input integer width);
    first_bit = address / (width * 8 / {byte}) * width;
  endfunction

  reg [{2048 * byte - 1}:0] bits = {{{", ".join(reversed(_ROWS))}}};
  integer written, read, b;
  always @(posedge CLKB) begin
    written = first_bit(ADA, BIT_WIDTH_0);
    read = first_bit(ADB, BIT_WIDTH_1);
    if (CEB && BLKSELB == BLK_SEL_1) DO <= RESETB || READ_MODE ? 'bx : bits[read +: BIT_WIDTH_1];
    if (CEA && BLKSELA == BLK_SEL_0)
      for (b = 0; b < BIT_WIDTH_0; b = b + 1)
        if (BIT_WIDTH_0 <= {byte} || ADA[b / {byte}]) begin
          bits[written + b] <= DI[b];
          if (written + b >= read && written + b < read + BIT_WIDTH_1) DO <= 'bx;
        end
  end
endmodule
"""


MODEL = _model("SDPB", 8) + _model("SDPX9B", 9)
